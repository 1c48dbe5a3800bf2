"""One participant's fMRI betas with their stimulus ids and regions, and the checks of all."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from brainlike.core.errors import InputError, collect_errors
from brainlike.core.files import PARTICIPANT_PLACEHOLDER
from brainlike.core.user_tables import join_id_columns, read_user_table
from brainlike.core.volumes import read_labels
from brainlike.recordings.beta_images import open_betas, read_map, read_mesh
from brainlike.recordings.matching import check_trial_coverage
from brainlike.recordings.participants import resolve_image_paths, resolve_participant_path
from brainlike.recordings.settings import BetasConfig, Component
from brainlike.recordings.table import check_ids
from brainlike.stats.selection import MIN_ITEM_COUNT

WHOLE_MASK, UNLABELLED = "whole mask", "unlabelled"
MAX_COMPONENT_COUNT = 8
_MAX_VALUE_COUNT = 10**9  # of one participant: 4 GB


class ParticipantBetas:
    """A participant's image, the id of each volume, and the region of each voxel."""

    def __init__(self, participant: str, config: BetasConfig) -> None:
        self.participant, self._config = participant, config
        self.image = open_betas(config.betas, participant)
        self.ids_path = resolve_participant_path(config.volumes, participant)
        self.ids = join_id_columns(read_user_table(self.ids_path, config.id), config.id)
        if len(self.ids) != self.image.volume_count:
            raise InputError(
                f"{self.image.path}: has {self.image.volume_count:,} volumes, but {self.ids_path} "
                f"has {len(self.ids):,} rows. Each row must be one volume, in order; "
                "recordings.volumes names another table than the stimuli's."
            )
        self.regions = self._read_regions()
        """The region of every voxel of the grid, or "" if it is not analysed."""

    def _read_regions(self) -> np.ndarray:
        config = self._config
        regions = np.full(self.image.grid.size, WHOLE_MASK, object)
        if config.atlas:
            regions = self._read_atlas(config.atlas)
        if config.mask:
            mask = read_map(config.mask, self.participant, self.image)[0] != 0
            regions = np.where(mask, np.where(regions == "", UNLABELLED, regions), "")
        if not set(regions) - {"", UNLABELLED}:
            raise InputError(f"{config.atlas}: has no named region within the mask.")
        if config.mask or config.atlas:
            self._check_size(regions != "")
        return regions

    def _read_atlas(self, pattern: str) -> np.ndarray:
        labels, names = read_map(pattern, self.participant, self.image)
        if np.abs(labels - labels.round()).max() > 0.01:
            path = resolve_participant_path(pattern, self.participant)
            raise InputError(f"{path}: an atlas must hold whole numbers, one for each region.")
        numbers, indices = np.unique(labels.round().astype(int), return_inverse=True)
        if self._config.atlas_labels:
            names = read_labels(self._config.atlas_labels)
        else:
            names = {n: names.get(n) or f"region {n}" for n in numbers if n > 0}
        regions = np.array([names.get(number, "") for number in numbers], object)[indices]
        grid = self.image.grid
        if grid.hemispheres and len(grid.hemispheres) > 1:
            prefixes = np.repeat([f"{name} " for name in grid.hemispheres], grid.shape)
            regions = np.where(regions == "", "", prefixes.astype(object) + regions)
        return regions

    def _check_size(self, mask: np.ndarray) -> None:
        if mask.sum() * len(self.ids) > _MAX_VALUE_COUNT:
            raise InputError(
                f"{self.image.path}: {mask.sum():,} voxels in {len(self.ids):,} volumes exceed "
                f"{_MAX_VALUE_COUNT:,} values. Give a smaller recordings.mask."
            )

    @cached_property
    def mask(self) -> np.ndarray:
        """The analysed voxels. Without a mask or atlas, those that are not always 0 or NaN."""
        if self._config.mask or self._config.atlas:
            return self.regions != ""
        mask = np.zeros(self.image.grid.size, bool)
        for volume in self.image.iter_volumes():
            mask |= np.abs(volume) > 0
        self._check_size(mask)
        return mask

    def read_values(self) -> np.ndarray:
        """Return shape (n_volumes, n_masked_voxels), with NaN for what was not measured.

        That is a non-finite value, a volume of zeros, or a voxel that is the same in every volume.
        """
        indices = np.flatnonzero(self.mask)
        values = np.empty((len(self.ids), len(indices)), np.float32)
        for row, volume in zip(values, self.image.iter_volumes(), strict=True):
            row[:] = volume[indices]
            row[~np.isfinite(row) | ~(np.abs(row) > 0).any()] = np.nan
        is_varying = np.fmax.reduce(values) > np.fmin.reduce(values)
        if not is_varying.any():
            raise InputError(f"{self.image.path}: no voxel in the mask differs between volumes.")
        values[:, ~is_varying] = np.nan
        return values


def is_pooled(config: BetasConfig, participants: list[ParticipantBetas]) -> bool:
    """Return whether a voxel is one location in all participants, so that they are averaged."""
    first, *others = participants
    if config.pool_participants is False or not others:
        return False
    for other in others:
        if difference := other.image.grid.describe_difference(first.image.grid):
            if config.pool_participants:
                raise InputError(
                    f"{other.image.path}: is on another grid than {first.image.path} "
                    f"({difference}), but recordings.pool_participants is true."
                )
            return False
    has_individual_maps = PARTICIPANT_PLACEHOLDER in f"{config.mask}{config.atlas}"
    return config.pool_participants or not has_individual_maps


def list_regions(participants: list[ParticipantBetas]) -> list[str]:
    return sorted({name for betas in participants for name in set(betas.regions)} - {""})


def select_components(regions: list[str], configured: Mapping[str, Component | None]) -> list[str]:
    """Return the regions whose mean is a component: those in the config, else all of a few."""
    if named := [name for name, component in configured.items() if component]:
        return named
    remaining = [name for name in regions if name not in (*configured, UNLABELLED)]
    return remaining if 0 < len(remaining) <= MAX_COMPONENT_COUNT else [WHOLE_MASK]


def check_betas(
    config: BetasConfig,
    components: Mapping[str, Component | None],
    stimuli: Mapping[str, str] | None,
    notes: list[str],
) -> list[str]:
    """Return the errors in the betas, masks and atlases, and append a summary to `notes`.

    `components` are those that the user configured, and `stimuli` maps ids to conditions.
    """
    errors: list[str] = []
    participants = []
    for name in config.participants:
        with collect_errors(errors):
            participants.append(betas := ParticipantBetas(name, config))
            errors += check_ids(betas.ids_path, betas.ids, stimuli)
            if stimuli and (count := len(stimuli.keys() & set(betas.ids))) < MIN_ITEM_COUNT:
                errors.append(
                    f"{betas.image.path}: has {count} different stimuli, but cross-validation "
                    f"needs {MIN_ITEM_COUNT}. Give one beta per trial or block."
                )
            if config.mesh:
                _check_meshes(config.mesh, betas)
    if errors:
        return list(dict.fromkeys(errors))
    regions = list_regions(participants)
    errors += [
        f"recordings.components.{name}: is no region. Use {', '.join(map(repr, regions[:30]))}."
        for name, component in components.items()
        if component and name not in (*regions, WHOLE_MASK)
    ]
    if stimuli:
        trials = [pd.DataFrame({"participant": p.participant, "id": p.ids}) for p in participants]
        errors += check_trial_coverage(config.betas, pd.concat(trials), stimuli, notes)
    notes += [
        f"Volumes: in the order of the rows of {config.volumes}.",
        f"Regions: {len(regions):,}. Ranked as components: "
        f"{', '.join(select_components(regions, components))}.",
    ]
    if len(participants) > 1:
        is_shared = is_pooled(config, participants)
        treatment = "averaged over participants" if is_shared else "scored in each participant"
        notes.append(f"Voxels: {treatment}. See recordings.pool_participants.")
    return errors


def _check_meshes(pattern: str, betas: ParticipantBetas) -> None:
    grid, paths = betas.image.grid, resolve_image_paths(pattern, betas.participant)
    if not grid.hemispheres:
        raise InputError("recordings.mesh: is only for betas on a surface, in GIFTI files.")
    for name, count in zip(grid.hemispheres, grid.shape, strict=True):
        read_mesh(paths.get(name, Path(pattern)), count)
