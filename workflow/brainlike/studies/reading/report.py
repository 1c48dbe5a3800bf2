"""The report of the reading study, with a methods section written from the run's settings."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import field
from pathlib import Path
from typing import Any

from brainlike.core.tables import Table
from brainlike.core.verdicts import RESAMPLE_COUNT
from brainlike.fits.conclusions import describe_components, describe_ranking_methods
from brainlike.fits.profiles import MIN_RANGE
from brainlike.fits.results import ModelResults, load_models
from brainlike.fits.settings import Statistics
from brainlike.fits.voxels import describe_region_scores
from brainlike.recordings.metadata import RecordingMetadata
from brainlike.recordings.published import CONDITIONS
from brainlike.report.page import ReportStep
from brainlike.stimuli.conditions import Design
from brainlike.studies.reading.claims.verdicts import CALIBRATED
from brainlike.studies.reading.conclusion import describe_conclusion, describe_regression
from brainlike.training.configs import WordTrainingConfig

Settings = dict[str, Any]

_ARCHITECTURE_NAMES = {
    "vgg": "VGG network",
    "recurrent": "recurrent network",
    "predictive": "predictive-coding network",
}


def describe_stimuli(
    config: Settings,
    conditions: Sequence[str],
    stimulus_conditions: Sequence[str],
    *,
    has_texts: bool,
    has_reader: bool,
) -> str:
    """`stimulus_conditions` has one entry per stimulus."""
    counts, canvas = Counter(stimulus_conditions), config["canvas"]
    table = config["stimuli"]["table"]
    details = [f"language: {config['language']}"] * has_texts
    details += [", ".join(f"{name}: {counts[name]:,}" for name in conditions)] * (len(counts) > 1)
    text = f"We used {len(stimulus_conditions):,} stimuli{f' from {table}' if table else ''}"
    text += f" ({'; '.join(details)})" if details else ""
    text += f", on a canvas of {canvas['width']} × {canvas['height']} pixels" if has_reader else ""
    return f"{text}."


def describe_model(
    config: Settings, setup: WordTrainingConfig, final: ModelResults, font_count: int
) -> str:
    model, metrics = setup.model, final.metrics
    blocks, sizes, rotation = model.blocks, setup.text_config.sizes, setup.text_config.rotation
    architecture = (
        f"the network of {model.factory}"
        if model.factory
        else (
            f"a {_ARCHITECTURE_NAMES[model.kind]} with {blocks} convolution blocks "
            f"({', '.join(map(str, model.widths[:blocks]))} channels) "
            f"{'with' if model.batch_norm else 'without'} batch normalisation, and "
            f"{model.hidden_layers} hidden layer{'s' * (model.hidden_layers > 1)} of "
            f"{model.hidden_width:,} units"
        )
    )
    text = (
        f"The final model was {architecture} with dropout {model.dropout:g}. Gaussian unit noise "
        f"had an SD of {model.unit_noise:g} in training and in evaluation. It started from "
        f"{metrics['start']}"
    )
    if final.accuracy is None:
        text += " and was not trained on words. "
    else:
        text += (
            f" and learned {metrics['vocabulary']:,} words from {metrics['images']:,} images in "
            f"{font_count} fonts (recipe “{model.recipe}”, seed {config['seed']}), with each "
            f"word's share in proportion to its frequency to the power {model.frequency_power:g}. "
            f"Text was {sizes[0]:g} to {sizes[1]:g} of the paper's pixels tall and rotated by "
            f"up to {rotation:g}°, on pixel noise with an SD of at most {model.pixel_noise:g}. "
            f"The model read {final.accuracy:.1%} of fresh test images. "
        )
    statistics = {"whole_set": "the whole stimulus set", "running": "training"}
    text += "A layer's activity was the L2 norm of its rectified units, z-scored over stimuli."
    if model.batch_norm:
        source = statistics[config["activity"]["batch_norm"]]
        text += f" Batch normalisation used the statistics of {source}."
    return text


def describe_calibration(setup: WordTrainingConfig) -> str:
    """List the settings whose defaults were chosen for the profiles, with this run's values."""
    model, text = setup.model, setup.text_config
    return (
        f"pixel noise ({model.pixel_noise:g}), unit noise ({model.unit_noise:g}), vocabulary "
        f"choice ({model.vocabulary_choice}), range of sizes ({text.sizes[0]:g} to "
        f"{text.sizes[1]:g}) and angles (up to {text.rotation:g}°), dropout ({model.dropout:g}) "
        f"and recipe ({model.recipe})"
    )


def describe_recordings(about: RecordingMetadata | None) -> str:
    if about is None:
        return "There were no recordings: the profiles are a forecast."
    source = {
        "simulated": "The recordings were simulated, not measured: their condition means were set "
        "in advance, by default to those published for Vartiainen et al. (2011)",
        "osf": "The recordings were the grand averages of Vartiainen et al. (2011), as released "
        "by van Vliet et al. (2025)",
        "user": "The recordings were the study's own",
    }[about.data]
    count = f" ({about.participants} participants)" if (about.participants or 0) > 1 else ""
    components = "; ".join(about.components_by_name[name].title for name in about.primary)
    return (
        f"{source}{count}. The models were compared over stimuli with the z-scored "
        f"grand-average amplitude of each component: {components}."
    )


def describe_profile_tests(statistics: Statistics, conditions: Sequence[str]) -> str:
    if len(conditions) < 2:
        return ""
    text = (
        f"Conditions were compared in each layer by "
        f"{'paired' if statistics.paired else 'independent'} two-sided t-tests, with "
        f"Benjamini-Hochberg correction over each figure at {statistics.alpha:g}."
    )
    if set(conditions) == set(CONDITIONS):
        text += (
            " A fixed rule named each layer's profile from its five condition means, if their "
            f"range R was at least {MIN_RANGE} z, with “above” meaning by more than R/5, and "
            "with M a third of the range without noisy words. Type I: noisy words above all "
            "others. Type II: the three letter conditions above the rest and within M of one "
            "another. N400m: words and pseudowords above noisy words and symbols and more than M "
            "over consonants, and pseudowords at most R/10 below words. Each criterion was applied "
            f"to every seed and to {RESAMPLE_COUNT} resamples of the stimuli within "
            "conditions. The "
            "five means were also correlated with the published means of the real recordings."
        )
    return text


def describe_regression_methods(statistics: Statistics) -> str:
    text = (
        "The predictors with one value per stimulus and any covariates were z-scored and fitted "
        "together, with random intercepts for items and their groups. A coefficient β is in SDs of "
        "the response. Its interval also covered the participants' slopes, if there were several "
        f"participants. The p-values had Benjamini-Hochberg correction at {statistics.alpha:g}."
    )
    if spillover := statistics.spillover:
        text += (
            f" Each numeric term was also lagged by up to {spillover.lags} positions within its "
            f"{spillover.within}."
        )
    return text


class WriteReport(ReportStep):
    metrics: list[Path]
    layers: dict[str, Table]
    baselines: Table | None
    design: Design
    stimuli: Table
    fonts: Path | None
    about: RecordingMetadata | None
    overview: list[Path]
    """The image and the caption of the overview figure, if the conditions are the paper's."""
    final: WordTrainingConfig | None
    statistics: Statistics
    seeds: list[str]
    calibrated: bool
    left_out: dict[str, str]
    notes: list[str] = field(default_factory=list)
    """How the user's files were interpreted."""
    ranks: Table | None = None
    encoding: Table | None = None
    coefficients: Table | None = None
    regions: list[Table] = field(default_factory=list)

    def get_caption_flags(self) -> dict[str, bool]:
        participant_count = self.about and self.about.participants
        return self.caption_flags | {"has_several_participants": (participant_count or 0) > 1}

    def run(self) -> None:
        models = load_models(self.metrics, self.statistics.min_accuracy)
        is_ranked = self._custom_design and self.ranks is not None
        # The ranking replaces the table of fits, which would repeat it by another method.
        listed = [m for m in models.values() if not is_ranked or m.name in self.layers]
        marked = self.claims["evidence"].astype(str).str.contains(CALIBRATED)
        self.write_page(
            data=self.about and self.about.data,
            answer=self._describe_results([models[name] for name in self.seeds]),
            custom_design=self._custom_design,
            missing={} if self._custom_design else self.missing,
            overview=[self.encode_figure(*self.overview)] if self.overview else [],
            calibrated=self.calibrated and self.final and describe_calibration(self.final),
            claims=self.claims.assign(marked=marked).to_dict("records"),
            models=list(map(self._summarise_model, listed)),
            shows_fits=not is_ranked,
            baselines=[]
            if self.baselines is None or is_ranked
            else self.baselines.to_dict("records"),
            methods=list(filter(None, self._describe_methods(models))),
        )

    @property
    def _custom_design(self) -> bool:
        """Whether the paper's claims do not apply."""
        return self.final is None or set(self.design.conditions) != set(CONDITIONS)

    def _describe_results(self, seeds: list[ModelResults]) -> list[str]:
        """Return the opening paragraphs. Results on real recordings come first."""
        paragraphs = describe_region_scores(self.regions) if self.regions else []
        if self.ranks is not None and self.about and not (seeds and self.about.data == "simulated"):
            paragraphs += describe_components(
                self.about.primary, self.ranks, self.encoding, self.statistics.alpha
            )
            if self.coefficients is not None:
                paragraphs += describe_regression(self.coefficients, self.statistics.alpha)
        if seeds:
            claims = None if self._custom_design else self.claims
            sentences = describe_conclusion(seeds, self.design.word_conditions, claims)
            paragraphs.append(" ".join(sentences))
        if paragraphs:
            return paragraphs
        if self.metrics:
            return ["There are no recordings to compare with, so the profiles are a forecast."]
        return ["This study has no model. Add `predictors`, `networks` or `only: final`."]

    def _describe_methods(self, models: dict[str, ModelResults]) -> Iterator[str]:
        conditions, has_reader = self.design.conditions, self.final is not None
        yield describe_stimuli(
            self.config,
            conditions,
            self.stimuli["condition"],
            has_texts=self.caption_flags.get("has_texts", True),
            has_reader=has_reader,
        )
        if self.final and self.fonts:
            font_count = len(list(self.fonts.glob("*.?tf")))
            yield (
                f"{describe_model(self.config, self.final, models['final'], font_count)} A model "
                f"that read less than {self.statistics.min_accuracy:.0%} supported no claim."
            )
        yield describe_recordings(self.about)
        if models:
            yield describe_profile_tests(self.statistics, conditions)
        if self.ranks is not None:
            yield from describe_ranking_methods(self.ranks, self.config["covariates"])
        if self.coefficients is not None:
            yield describe_regression_methods(self.statistics)

    def _summarise_model(self, model: ModelResults) -> dict[str, Any]:
        layers = self.layers.get(model.name)
        ratios = {} if layers is None else layers.set_index("layer")["noise_to_signal"].to_dict()
        return {
            "name": model.name,
            "metrics": model.metrics,
            "accuracy": model.accuracy,
            "stimuli_read": model.stimuli_read,
            "flagged": model.flagged,
            "published": model.best_on_published.to_dict("index"),
            "recordings": model.best_on_recordings.to_dict("index"),
            "noise_to_signal": ratios,
        }
