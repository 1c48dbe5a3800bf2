"""Reduce fMRI betas to z-scores per stimulus and voxel, and to region means per trial."""

from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.lib.format import open_memmap

from brainlike.core.files import read_json, write_json
from brainlike.core.schema import Frozen, deserialize, serialize
from brainlike.core.step import Step
from brainlike.core.tables import Table
from brainlike.recordings.beta_images import Grid
from brainlike.recordings.betas import (
    WHOLE_MASK,
    ParticipantBetas,
    is_pooled,
    list_regions,
    select_components,
)
from brainlike.recordings.settings import BetasConfig, Component
from brainlike.stats.correlation import compute_noise_ceiling

POOLED = "all"
_CHUNK_SIZE = 2**22  # values


class VoxelSet(Frozen):
    """The voxels of all pooled participants or of one, as stored in a directory.

    For region `i`, `i.npy` has z-scores of shape (n_participants, n_ids, n_voxels). `voxels.npz`
    has each voxel's region index, or -1, and one participant's ceilings from repeated stimuli.
    """

    directory: Path
    participants: list[str]
    ids: list[str]
    regions: list[str]
    grid: Grid

    def load_responses(self, region_index: int) -> np.ndarray:
        return np.load(self.directory / f"{region_index}.npy", mmap_mode="r")

    def load_voxel_array(self, name: str) -> np.ndarray:
        with np.load(self.directory / "voxels.npz") as archive:
            return archive[name]


def load_voxel_sets(directory: Path) -> dict[str, VoxelSet]:
    """Return the sets by name, which is a participant or `POOLED`."""
    return {
        path.parent.name: deserialize(VoxelSet, read_json(path) | {"directory": path.parent})
        for path in sorted(directory.glob("*/about.json"))
    }


class ReadBetas(Step):
    """Read one participant at a time, so that memory does not grow with their number."""

    config: BetasConfig
    components: dict[str, Component | None]
    stimuli: Table

    def run(self) -> None:
        participants = [ParticipantBetas(name, self.config) for name in self.config.participants]
        components = select_components(list_regions(participants), self.components)
        groups = {betas.participant: [betas] for betas in participants}
        if is_pooled(self.config, participants):
            groups = {POOLED: participants}
        trials = [self._save_set(name, members, components) for name, members in groups.items()]
        self.write(trials=pd.concat(trials))

    def _save_set(
        self, name: str, members: list[ParticipantBetas], components: list[str]
    ) -> pd.DataFrame:
        """Write the files of a `VoxelSet`, and return its participants' region means."""
        (directory := self.output("voxels") / name).mkdir(parents=True)
        ids = sorted(set(self.stimuli["id"]) & {id_ for betas in members for id_ in betas.ids})
        names = np.full(members[0].image.grid.size, None)
        for betas in members:
            names[betas.mask] = betas.regions[betas.mask]
        codes, regions = pd.factorize(names, sort=True)
        ceilings, trials = np.full(len(codes), np.nan, np.float32), []
        for row, betas in enumerate(members):
            values = betas.read_values()
            trials.append(_average_regions(betas, values, components))
            scores, repeat_ceilings = average_volumes(values, betas.ids.to_numpy(), ids)
            del values
            if len(members) == 1:
                ceilings[betas.mask] = repeat_ceilings
            for index in range(len(regions)):
                in_region = codes == index
                shape = len(members), len(ids), int(in_region.sum())
                path = directory / f"{index}.npy"
                stored = open_memmap(path, "r+" if row else "w+", np.float32, shape)
                stored[row] = np.nan
                stored[row][:, betas.mask[in_region]] = scores[:, in_region[betas.mask]]
        np.savez(directory / "voxels.npz", regions=codes.astype(np.int32), ceilings=ceilings)
        about = {"participants": [betas.participant for betas in members], "ids": ids}
        about["regions"] = regions.tolist()
        write_json(directory / "about.json", about | {"grid": serialize(members[0].image.grid)})
        return pd.concat(trials)


def _average_regions(
    betas: ParticipantBetas, values: np.ndarray, components: Collection[str]
) -> pd.DataFrame:
    """Return the mean beta of each volume and region, in the format of a table of amplitudes."""
    regions, parts = betas.regions[betas.mask], []
    for name in components:
        selected = values if name == WHOLE_MASK else values[:, regions == name]
        is_present = ~np.isnan(selected)
        with np.errstate(invalid="ignore"):
            means = selected.sum(axis=1, dtype=float, where=is_present) / is_present.sum(axis=1)
        labels = {"participant": betas.participant, "id": betas.ids, "component": name}
        parts.append(pd.DataFrame(labels | {"amplitude": means}))
    return pd.concat(parts)


def average_volumes(
    values: np.ndarray, volume_ids: np.ndarray, ids: list[str]
) -> tuple[np.ndarray, np.ndarray]:
    """Average the volumes of each stimulus, and z-score each voxel over the stimuli.

    Parameters
    ----------
    values : ndarray of shape (n_volumes, n_voxels)
        NaN marks a missing value.
    volume_ids : ndarray of shape (n_volumes,)
    ids : list of str
        The stimuli. Volumes with another id are fillers.

    Returns
    -------
    scores : ndarray of shape (n_ids, n_voxels)
        NaN for a stimulus without a value, and for a constant voxel.
    ceilings : ndarray of shape (n_voxels,)
        The noise ceiling of `scores`, or NaN if no stimulus is repeated.
    """
    columns = pd.Index(ids).get_indexer(volume_ids)
    rows = np.flatnonzero(columns >= 0)
    columns = columns[rows]
    repeats = pd.Series(columns).groupby(columns).cumcount().to_numpy()
    shape = repeats.max() + 1, len(ids)
    scores = np.empty((len(ids), values.shape[1]), np.float32)
    ceilings = np.full(values.shape[1], np.nan)
    step = max(1, _CHUNK_SIZE // (shape[0] * shape[1]))
    for start in range(0, values.shape[1], step):
        span = slice(start, start + step)
        padded = np.full((*shape, len(ceilings[span])), np.nan, np.float32)
        padded[repeats, columns] = values[rows, span]
        padded -= np.fmin.reduce(padded, axis=(0, 1))  # keeps the precision of a large offset
        with np.errstate(invalid="ignore", divide="ignore"):
            means = _average_present(padded)
            means -= _average_present(means)
            scores[:, span] = means / np.sqrt(_average_present(np.square(means)))
        if len(padded) > 1:
            ceilings[span] = compute_noise_ceiling(padded)
    return scores, ceilings


def _average_present(values: np.ndarray) -> np.ndarray:
    is_present = ~np.isnan(values)
    return np.where(is_present, values, 0).sum(axis=0) / is_present.sum(axis=0, dtype=values.dtype)
