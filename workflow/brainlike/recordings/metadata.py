"""Metadata of the recordings, as stored in `recordings/about.json`."""

from pathlib import Path

from brainlike.core.files import write_json
from brainlike.core.schema import Frozen, select_fields, serialize
from brainlike.recordings.settings import Component


class ComponentMetadata(Frozen):
    """The metadata of one component. `window` is in seconds."""

    name: str
    hemisphere: str | None
    window: tuple[float, float] | None
    primary: bool
    sign: int = 1

    @property
    def title(self) -> str:
        """The figure title, such as "N400m, 300–400 ms"."""
        times = self.window and ", {:.0f}–{:.0f} ms".format(*(1000 * s for s in self.window))
        return self.name + (times or "")

    @property
    def unit(self) -> str:
        return "(z, sign flipped)" if self.sign == -1 else "(z)"


class RecordingMetadata(Frozen):
    """The origin, participant count and components of the recordings."""

    version: int = 1
    data: str
    """`simulated`, `osf` or `user`."""
    participants: int | None
    components: list[ComponentMetadata]
    artefacts: int = 0
    """Number of amplitudes that were rejected as outliers."""

    @property
    def components_by_name(self) -> dict[str, ComponentMetadata]:
        return {component.name: component for component in self.components}

    @property
    def primary(self) -> list[str]:
        return [component.name for component in self.components if component.primary]


def write_metadata(
    path: Path,
    data: str,
    participants: int | None,
    components: dict[str, Component],
    artefacts: int = 0,
) -> None:
    entries = [
        select_fields(ComponentMetadata, component, name=name)
        for name, component in components.items()
    ]
    metadata = RecordingMetadata(
        data=data, participants=participants, components=entries, artefacts=artefacts
    )
    write_json(path, serialize(metadata))
