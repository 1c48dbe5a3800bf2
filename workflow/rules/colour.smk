from brainlike.core.downloads.verification import hash_user_changes
from brainlike.studies.colour.settings import SelectivityThresholds, PatchSearchConfig
from brainlike.studies.colour.settings import FineTuningRecipe

COLOUR = STUDIES["colour"]
COLOUR_INPUTS = {
    "weights": track_user_files(get_weights_file(cfg, COLOUR.network)),
    "images": f"{COLOUR.directory}/images.tsv",
    "also": track_user_files([*COLOUR.data, COLOUR.image_source]),
}
COLOUR_INFERENCE = {
    "source": COLOUR.image_source,
    "network": COLOUR.network,
    "device": cfg.training.device,
}
COLOUR_SEARCH = {
    "search": select_fields(PatchSearchConfig, cfg.colour),
    "early_layers": cfg.colour.early_layers,
    "seed": cfg.seed,
}
COLOUR_MEASURES = ["units", "curves", "transformed_units", "transformed_curves"]
COLOUR_TABLES = ["summary", "claims", "layers", "group_curves", "group_indices"]
COLOUR_TABLES += ["accuracy"] if COLOUR.labelled else []
COLOUR_TABLES += ["index_changes", "weight_changes"] if COLOUR.conditions else []
COLOUR_FIGURE_TABLES = {
    "colour_selectivity": ["units", "layers"],
    "colour_units": ["units", "curves"],
    "colour_transformations": ["group_curves", "group_indices"],
    "colour_fine_tuning": ["index_changes", "weight_changes", "accuracy"],
}


localrules:
    cut_colour_tiles,
    summarise_colour,


rule cut_colour_tiles:
    output:
        tiles=f"{COLOUR.directory}/tiles.zip",
    log:
        f"{RESULTS}/logs/cut_colour_tiles.log",
    conda:
        "../../envs/analysis.yaml"
    params:
        settings=serialize_step("studies.colour.images.CutColourTiles"),
        files=serialize_files,
    shell:
        RUN_STEP


rule list_colour_images:
    input:
        also=track_user_files(COLOUR.image_source),
    output:
        images=f"{COLOUR.directory}/images.tsv",
    log:
        f"{RESULTS}/logs/list_colour_images.log",
    conda:
        "../../envs/analysis.yaml"
    params:
        settings=serialize_step(
            "studies.colour.images.ListColourImages",
            source=COLOUR.image_source,
            images=cfg.colour.images,
            validation_images=cfg.colour.validation_images,
            seed=cfg.seed,
        ),
        files=serialize_files,
    shell:
        RUN_STEP


rule measure_colour:
    input:
        **COLOUR_INPUTS,
    output:
        **{name: f"{COLOUR.directory}/{name}.tsv" for name in COLOUR_MEASURES},
        patches=f"{COLOUR.directory}/patches.npz",
    log:
        f"{RESULTS}/logs/measure_colour.log",
    conda:
        "../../envs/torch.yaml"
    threads: 4
    resources:
        **get_resources(cfg, "measuring"),
    params:
        settings=serialize_step(
            "studies.colour.selectivity.MeasureColour",
            **COLOUR_INFERENCE,
            **COLOUR_SEARCH,
            factors=cfg.colour.factors,
        ),
        files=serialize_files,
    shell:
        RUN_STEP


rule classify_colour_images:
    input:
        **COLOUR_INPUTS,
    output:
        ranks=f"{COLOUR.directory}/ranks.tsv",
    log:
        f"{RESULTS}/logs/classify_colour_images.log",
    # Report a mismatch between classes and network outputs before the long jobs start.
    priority: 5
    conda:
        "../../envs/torch.yaml"
    threads: 4
    resources:
        **get_resources(cfg, "measuring"),
    params:
        settings=serialize_step(
            "studies.colour.fine_tuning.ClassifyColourImages",
            **COLOUR_INFERENCE,
            conditions=COLOUR.conditions,
            precision=cfg.training.precision,
        ),
        files=serialize_files,
    shell:
        RUN_STEP


rule fine_tune_colour:
    input:
        **COLOUR_INPUTS,
        code=track_user_files(list_code_files(COLOUR.network.source)),
    output:
        units=f"{COLOUR.directory}/fine_tuned/{{tuning}}/units.tsv",
        ranks=f"{COLOUR.directory}/fine_tuned/{{tuning}}/ranks.tsv",
        changes=f"{COLOUR.directory}/fine_tuned/{{tuning}}/weight_changes.tsv",
    log:
        f"{RESULTS}/logs/fine_tune_colour/{{tuning}}.log",
    conda:
        "../../envs/torch.yaml"
    threads: 4
    resources:
        **get_resources(cfg, "training"),
    params:
        settings=serialize_step(
            "studies.colour.fine_tuning.FineTuneColour",
            pictures=lambda w: hash_user_changes(cfg.colour.folder) if cfg.colour.folder else None,
            **COLOUR_INFERENCE,
            **COLOUR_SEARCH,
            conditions=lambda w: {w.tuning: COLOUR.conditions[w.tuning]},
            recipe=select_fields(FineTuningRecipe, cfg.colour.fine_tuning),
            precision=cfg.training.precision,
            store=f"{COLOUR.directory}/store",
        ),
        files=serialize_files,
    shell:
        RUN_STEP


rule summarise_colour:
    input:
        **{
            name: f"{COLOUR.directory}/{name}.tsv"
            for name in ("images", "units", "transformed_units", "transformed_curves")
        },
        ranks=([f"{COLOUR.directory}/ranks.tsv"] if COLOUR.labelled else [])
        + expand(rules.fine_tune_colour.output.ranks, tuning=COLOUR.conditions),
        tuned=expand(rules.fine_tune_colour.output.units, tuning=COLOUR.conditions),
        changes=expand(rules.fine_tune_colour.output.changes, tuning=COLOUR.conditions),
    output:
        **{name: f"{COLOUR.directory}/{name}.tsv" for name in COLOUR_TABLES},
        about=f"{COLOUR.directory}/about.json",
    log:
        f"{RESULTS}/logs/summarise_colour.log",
    conda:
        "../../envs/analysis.yaml"
    params:
        settings=serialize_step(
            "studies.colour.summarise.SummariseColour",
            colour=cfg.colour,
            dataset=COLOUR.dataset,
            fine_tuning_skip_reason=COLOUR.left_out.get("colour_fine_tuning"),
            tiny=plan.tiny,
        ),
        files=serialize_files,
    shell:
        RUN_STEP


rule draw_colour_figure:
    input:
        tables=lambda w: [
            f"{COLOUR.directory}/{name}.tsv" for name in COLOUR_FIGURE_TABLES[w.figure]
        ],
        patches=lambda w: [f"{COLOUR.directory}/patches.npz"]
        * ("units" in COLOUR_FIGURE_TABLES[w.figure]),
    output:
        **plan.figure_files("{figure}"),
    log:
        f"{RESULTS}/logs/draw_colour_figure/{{figure}}.log",
    wildcard_constraints:
        figure="|".join(COLOUR_FIGURE_TABLES),
    conda:
        "../../envs/analysis.yaml"
    params:
        settings=serialize_step(
            "studies.colour.figures.DrawColourFigure",
            figure=lambda w: w.figure,
            thresholds=select_fields(SelectivityThresholds, cfg.colour),
            early_layers=cfg.colour.early_layers,
            note=f"Network: {cfg.colour.network}. Images: {COLOUR.dataset}.",
            style=plan.style,
        ),
        files=serialize_files,
    shell:
        RUN_STEP
