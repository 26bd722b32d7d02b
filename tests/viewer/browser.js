// Starts Chromium or Firefox, with nothing that would use the network.
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, writeFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";

const PROGRAMS = {
  chromium: ["chromium", "chromium-browser"],
  firefox: ["firefox-esr", "firefox"],
};

/** Returns a browser's path, or "" if it is not installed. */
export function findBrowser(name) {
  const script = 'for name; do command -v "$name" && break; done; true';
  return execFileSync("sh", ["-c", script, "sh", ...PROGRAMS[name]], { encoding: "utf8" }).trim();
}

function chromiumOptions(profile, zoom) {
  // This is where Chromium keeps the zoom of its menu, in steps of 20%.
  const partition = { default_zoom_level: { x: Math.log(zoom) / Math.log(1.2) } };
  mkdirSync(join(profile, "Default"));
  writeFileSync(join(profile, "Default", "Preferences"), JSON.stringify({ partition }));
  const args = ["--disable-gpu", "--disable-quic", "--disable-background-networking"];
  args.push("--disable-component-update", "--disable-sync", "--window-size=1280,900");
  args.push("--host-resolver-rules=MAP * ~NOTFOUND");
  if (process.getuid() === 0) args.push("--no-sandbox");
  return { pipe: true, args, ignoreDefaultArgs: ["--hide-scrollbars"] };
}

const FIREFOX_OPTIONS = {
  browser: "firefox",
  args: ["--width=1280", "--height=900", "--remote-allow-system-access"],
  extraPrefsFirefox: {
    "network.dns.disabled": true,
    "network.captive-portal-service.enabled": false,
    "network.connectivity-service.enabled": false,
    "dom.events.testing.asyncClipboard": true,
  },
};

/** `zoom` is Chromium's own, as with Ctrl and +. */
export async function startBrowser(name, { zoom = 1 } = {}) {
  const { launch } = await import("puppeteer-core");
  const profile = mkdtempSync(join(tmpdir(), "perftap-browser-"));
  const browser = await launch({
    ...(name === "firefox" ? FIREFOX_OPTIONS : chromiumOptions(profile, zoom)),
    executablePath: findBrowser(name),
    userDataDir: profile,
    env: { ...process.env, HOME: profile, LD_PRELOAD: "" },
    defaultViewport: null,
    timeout: 120_000,
  });
  const stop = async () => {
    await browser.close();
    // Its last processes may still be writing, and this form of rm() lists the folder again.
    await rm(profile, { recursive: true, force: true, maxRetries: 10, retryDelay: 500 });
  };
  return { browser, stop };
}

/** Evaluates an expression in Firefox's own window, to do what its menus do. */
export async function inFirefoxWindow(browser, expression) {
  const send = async (...command) => (await browser.connection.send(...command)).result;
  const [{ context }] = (await send("browsingContext.getTree", { "moz:scope": "chrome" })).contexts;
  const reply = await send("script.evaluate", {
    expression,
    target: { context },
    awaitPromise: true,
  });
  if (reply.type !== "success") throw new Error(reply.exceptionDetails.text);
}

/** Does what "Save Page As" does. */
export function saveFromFirefox(browser, path) {
  const save = (target, done) => ({
    async onDocumentReady(source) {
      const { Cc, Ci, IOUtils } = window;
      const saver = Cc["@mozilla.org/embedding/browser/nsWebBrowserPersist;1"].createInstance(
        Ci.nsIWebBrowserPersist,
      );
      saver.progressListener = {
        QueryInterface: window.ChromeUtils.generateQI(["nsIWebProgressListener"]),
        onProgressChange() {},
        onStatusChange() {},
        onStateChange: () => saver.currentState === saver.PERSIST_STATE_FINISHED && done(),
      };
      const [file, folder] = [
        await IOUtils.getFile(target),
        await IOUtils.getFile(`${target}_files`),
      ];
      saver.saveDocument(source, file, folder, null, saver.ENCODE_FLAGS_ENCODE_BASIC_ENTITIES, 80);
    },
  });
  return inFirefoxWindow(
    browser,
    `new Promise((done) => gBrowser.selectedBrowser.frameLoader.startPersistence(
       null, (${save})(${JSON.stringify(path)}, done)))`,
  );
}
