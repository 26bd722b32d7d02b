// Starts Chromium or Firefox, with nothing that would use the network.
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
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
  args: ["--width=1280", "--height=900"],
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
    rmSync(profile, { recursive: true, force: true, maxRetries: 5 });
  };
  return { browser, stop };
}
