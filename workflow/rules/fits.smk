# Fit each model and baseline to the recordings.
from brainlike.planning.recordings import list_epochs_inputs
from brainlike.planning.recordings import get_epochs_access
from brainlike.planning.recordings import get_measured_components

UNTRAINED = replace(REFERENCE_MODEL, reads=False, pretrained=False)
RANKED_MODELS = list(dict.fromkeys([*NAMED_MODELS.values(), *plan.registry.untrained]))
MAPPED_MODELS = [*PREDICTORS, *["final"] * HAS_READER, *NETWORKS]


rule compare_layers:
    input:
        **RECORDING_INPUTS,
        activity=f"{RESULTS}/models/{{model}}/activity.tsv",
        metrics=f"{RESULTS}/models/{{model}}/metrics.json",
    output:
        **{name: f"{RESULTS}/models/{{model}}/{name}.tsv" for name in COMPARISON_TABLES},
    log:
        f"{RESULTS}/logs/compare_layers/{{model}}.log",
    conda:
        "../../envs/analysis.yaml"
    params:
        settings=serialize_step("fits.steps.CompareLayers", statistics=cfg.statistics),
        files=serialize_files,
    shell:
        RUN_STEP


use rule train_model as build_untrained with:
    input:
        start=[],
    output:
        model=f"{BASELINES}/untrained/model.pt",
        metrics=f"{BASELINES}/untrained/metrics.json",
    log:
        f"{RESULTS}/logs/build_untrained.log",
    priority: 1
    resources:
        **get_resources(cfg, "measuring"),
    params:
        settings=serialize_step(
            "training.steps.TrainModel",
            name="untrained",
            setup=build_training_config(cfg, UNTRAINED),
            **get_runtime_options(cfg),
        ),
        files=serialize_files,


use rule measure_activity as measure_untrained with:
    input:
        model=f"{BASELINES}/untrained/model.pt",
        stimuli=STIMULI,
        images=IMAGES,
    output:
        **{name: f"{BASELINES}/untrained/{name}.tsv" for name in ("activity", "layers", "reading")},
    log:
        f"{RESULTS}/logs/measure_untrained.log",
    params:
        settings=serialize_step(
            "networks.steps.MeasureActivity",
            inference=get_inference_config(),
            device=cfg.training.device,
        ),
        files=serialize_files,


use rule measure_kernels as measure_patterns with:
    output:
        patterns=f"{RESULTS}/models/{{model}}/patterns.npz",
    log:
        f"{RESULTS}/logs/measure_patterns/{{model}}.log",
    params:
        settings=serialize_step(
            "fits.measure.MeasurePatterns",
            network=lambda w: NETWORKS.get(w.get("model")),
            inference=lambda w: get_inference_config(w.get("model")),
            max_features=cfg.activity.max_features,
            device=cfg.training.device,
        ),
        files=serialize_files,


use rule measure_kernels as measure_untrained_patterns with:
    input:
        model=f"{BASELINES}/untrained/model.pt",
        images=IMAGES,
    output:
        patterns=f"{BASELINES}/untrained/patterns.npz",
    log:
        f"{RESULTS}/logs/measure_untrained_patterns.log",
    params:
        **rules.measure_patterns.params,


rule fit_baselines:
    input:
        **RECORDING_INPUTS,
        untrained=get_untrained_files("activity.tsv"),
        stimuli=STIMULI,
        images=CANVAS_IMAGES,
        also=track_user_files(WORD_TABLES),
    output:
        properties=f"{BASELINES}/properties.tsv",
        fits=f"{BASELINES}/fits.tsv",
    log:
        f"{RESULTS}/logs/fit_baselines.log",
    conda:
        "../../envs/analysis.yaml"
    params:
        settings=serialize_step(
            "fits.steps.FitBaselines",
            statistics=cfg.statistics,
            source=SOURCE,
            language=cfg.language,
            lexicon=LEXICON_SETTINGS["config"],
            released=cfg.release.recordings,
        ),
        files=serialize_files,
    shell:
        RUN_STEP


rule list_covariates:
    input:
        properties=f"{BASELINES}/properties.tsv",
        also=track_user_files(STIMULUS_TABLE),
    output:
        covariates=f"{BASELINES}/covariates.tsv",
    log:
        f"{RESULTS}/logs/list_covariates.log",
    conda:
        "../../envs/analysis.yaml"
    params:
        settings=serialize_step("fits.steps.ListCovariates", names=cfg.covariates, source=SOURCE),
        files=serialize_files,
    shell:
        RUN_STEP


rule rank_fits:
    input:
        **get_ranking_inputs(RANKED_MODELS),
        **get_pattern_inputs(RANKED_MODELS),
        also=get_model_files(RANKED_MODELS, "metrics.json"),
    output:
        ranks=f"{RESULTS}/fits/ranking.tsv",
        pairs=f"{RESULTS}/fits/pairs.tsv",
        encoding=f"{RESULTS}/fits/encoding.tsv",
    log:
        f"{RESULTS}/logs/rank_fits.log",
    conda:
        "../../envs/analysis.yaml"
    threads: 4
    resources:
        **get_resources(cfg, "recordings"),
    params:
        settings=serialize_step(
            "fits.steps.RankModels",
            statistics=cfg.statistics,
            seeds={name: [name] for name in RANKED_MODELS},
            trained=[],
            predictors=list(PREDICTORS),
            seed=cfg.seed,
        ),
        files=serialize_files,
    shell:
        RUN_STEP


rule draw_depth:
    input:
        encoding=f"{RESULTS}/fits/encoding.tsv",
    output:
        **plan.figure_files("depth"),
    log:
        f"{RESULTS}/logs/draw_depth.log",
    conda:
        "../../envs/analysis.yaml"
    params:
        settings=serialize_step("figures.depth.DrawDepth", data=RECORDED.data, style=plan.style),
        files=serialize_files,
    shell:
        RUN_STEP


if cfg.recordings.epochs:

    rule map_sensors:
        input:
            **RECORDING_INPUTS,
            covariates=COVARIATES,
            activity=get_model_files(MAPPED_MODELS, "activity.tsv"),
            also=track_user_files(list_epochs_inputs(cfg, with_components=False)),
        output:
            maps=f"{RESULTS}/fits/sensors.tsv",
            evoked=f"{RESULTS}/fits/evoked.tsv",
            info=f"{RESULTS}/fits/sensors-info.fif",
        log:
            f"{RESULTS}/logs/map_sensors.log",
        conda:
            "../../envs/analysis.yaml"
        resources:
            **get_resources(cfg, "recordings"),
        params:
            settings=serialize_step(
                "fits.sensor_maps.MapSensors",
                access=get_epochs_access(cfg),
                channels=[
                    n for c in get_measured_components(cfg).values() for n in c.channels or []
                ],
                statistics=cfg.statistics,
                permutations=100 if plan.tiny else 1000,
                seed=cfg.seed,
            ),
            files=serialize_files,
        shell:
            RUN_STEP
