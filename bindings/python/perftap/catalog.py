"""The events that this machine has."""

from dataclasses import dataclass

from ._native import Handle, c_text, copy_view, core, each


@dataclass(frozen=True, slots=True)
class Event:
    name: str
    alias: str
    kind: str
    description: str


def events(pattern: str | None = None) -> list[Event]:
    """Lists the events whose name, alias or kind has `pattern` in it, or matches it as a glob."""
    with Handle(core, "catalog", c_text(pattern)) as catalog:
        return [copy_view(Event, entry) for entry in each(core.ptap_catalog_at, catalog)]
