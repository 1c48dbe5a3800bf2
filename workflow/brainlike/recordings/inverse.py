"""Inverse solutions of one participant, dSPM and dipole fits, as linear spatial filters."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

import mne
import numpy as np
from mne.minimum_norm import apply_inverse, make_inverse_operator
from scipy.sparse import block_diag, csr_array, sparray
from scipy.spatial import KDTree

from brainlike.core.errors import InputError
from brainlike.recordings import template

MAX_DIPOLE_DISTANCE = 0.02  # metres from the nearest source of the forward solution
SINGLE_TRIAL_SNR = 1.0


class InverseModel:
    """The noise covariance and inverse operators of one participant.

    Parameters
    ----------
    info : mne.Info
        Good channels only, all of which must be in `forward`.
    baselines : iterable of ndarray of shape (n_trials, n_channels, n_times)
        Batches of pre-stimulus data, from which the noise covariance is estimated.
    forward : mne.Forward
        A surface forward solution with free orientations.
    """

    def __init__(
        self, info: mne.Info, baselines: Iterable[np.ndarray], forward: mne.Forward
    ) -> None:
        self.info = info
        self.forward = mne.pick_channels_forward(forward, info.ch_names, ordered=True, copy=False)
        self.vertices = [space["vertno"] for space in forward["src"]]
        products, sample_count = np.zeros((info["nchan"],) * 2), 0
        for batch in baselines:
            samples = np.concatenate(batch, axis=1)
            products, sample_count = products + samples @ samples.T, sample_count + samples.shape[1]
        df = sample_count - 1
        baseline = mne.Covariance(products / df, info.ch_names, [], info["projs"], df)
        # Maxwell filtering lowers the rank, which rounding in a saved file can hide from the data.
        info_rank = mne.compute_rank(baseline, "info", info=self.info)
        data_rank = mne.compute_rank(baseline, info=self.info)
        self.rank = {key: min(rank, info_rank.get(key, rank)) for key, rank in data_rank.items()}
        self.noise = mne.cov.regularize(baseline, self.info, rank=self.rank)

    @cached_property
    def kernel(self) -> np.ndarray:
        """The dSPM kernel with loose orientations, of shape (n_sources, 3, n_channels)."""
        operator = make_inverse_operator(
            self.info, self.forward, self.noise, loose=0.2, depth=0.8, rank=self.rank
        )
        impulses = mne.EvokedArray(np.eye(self.info["nchan"]), self.info)
        estimate = apply_inverse(impulses, operator, SINGLE_TRIAL_SNR**-2, pick_ori="vector")
        return estimate.data.astype(np.float32)

    def apply_dspm(self, data: np.ndarray, sources: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Map (n_channels, n_samples) to dSPM magnitudes of shape (n_sources, n_samples)."""
        kernel = self.kernel[sources]
        vectors = kernel.reshape(-1, kernel.shape[-1]) @ data.astype(np.float32)
        vectors = vectors.reshape(len(kernel), 3, -1)
        return np.sqrt(np.einsum("sot,sot->st", vectors, vectors))

    def compute_dipole_filters(self, paths: list[Path]) -> tuple[np.ndarray, list[int]]:
        """Return jointly fitted filters (n_dipoles, n_channels) and the dipoles' source indices."""
        fields = self.forward["sol"]["data"].reshape(self.info["nchan"], -1, 3)
        dipoles = [locate_dipole(path, self.forward) for path in paths]
        gain = np.column_stack([fields[:, source] @ direction for source, direction in dipoles])
        whitener, _ = mne.cov.compute_whitener(self.noise, self.info, rank=self.rank)
        return np.linalg.pinv(whitener @ gain) @ whitener, [source for source, _ in dipoles]

    def compute_morph_matrix(self, grade: int, subjects_dir: Path | None) -> sparray:
        """Return the morph to the template grid, of shape (n_template_sources, n_sources)."""
        targets = template.get_grid_vertices(grade)
        if not is_on_template(self.forward):
            morph = mne.compute_source_morph(
                self.forward["src"], spacing=grade, subjects_dir=subjects_dir, smooth="nearest"
            )
            return csr_array(morph.morph_mat)
        blocks = []
        for hemisphere, vertices in zip(template.HEMISPHERES, self.vertices, strict=True):
            _, rows = template.find_nearest_vertices(vertices, targets, hemisphere)
            shape = (len(targets), len(vertices))
            blocks.append(csr_array((np.ones(len(targets)), (targets, rows)), shape))
        return block_diag(blocks, format="csr")

    def find_template_vertices(
        self, sources: list[int], subjects_dir: Path | None
    ) -> list[tuple[str, int]]:
        """Return the hemisphere and template vertex that correspond to each source index."""
        weights = self.compute_morph_matrix(template.MAX_GRADE, subjects_dir).tocoo()
        positions = self.forward["source_rr"]
        # A source that maps to no template vertex is replaced by the nearest one that does.
        used, first = np.unique(weights.col, return_index=True)
        entries = first[KDTree(positions[used]).query(positions[sources])[1]]
        locations = np.divmod(
            weights.row[entries], len(template.get_grid_vertices(template.MAX_GRADE))
        )
        return [
            (template.HEMISPHERES[i], int(vertex)) for i, vertex in zip(*locations, strict=True)
        ]


def is_on_template(forward: mne.Forward) -> bool:
    return all(
        space["subject_his_id"] == template.SUBJECT
        and space["vertno"].max() < len(template.get_grid_vertices(template.MAX_GRADE))
        for space in forward["src"]
    )


def read_forward(path: Path) -> mne.Forward:
    forward = mne.read_forward_solution(path)
    if forward["src"].kind != "surface" or mne.forward.is_fixed_orient(forward):
        raise InputError(f"{path}: needs sources on the cortical surface, with free orientations.")
    return forward


def locate_dipole(path: Path, forward: mne.Forward) -> tuple[int, np.ndarray]:
    """Return the source index nearest to the best-fitting dipole, and its orientation."""
    dipoles = mne.read_dipole(path)
    best = dipoles.gof.argmax()
    distances = np.linalg.norm(forward["source_rr"] - dipoles.pos[best], axis=1)
    if distances.min() > MAX_DIPOLE_DISTANCE:
        raise InputError(
            f"{path}: the dipole is {distances.min() * 1000:.0f} mm from the nearest source of the "
            "forward solution. Both must be this participant's, in head coordinates."
        )
    return int(distances.argmin()), dipoles.ori[best]


def find_label_sources(path: Path, forward: mne.Forward) -> np.ndarray:
    """Return the indices of the sources of `forward` that lie in the label at `path`."""
    label = mne.read_label(path)
    left, right = (space["vertno"] for space in forward["src"])
    vertices, offset = (left, 0) if label.hemi == "lh" else (right, len(left))
    rows = np.flatnonzero(np.isin(vertices, label.vertices))
    if not len(rows):
        raise InputError(f"{path}: the label contains no source of the forward solution.")
    return offset + rows
