from brainlike.planning.recordings import list_epochs_inputs
from brainlike.planning.recordings import get_epochs_access
from brainlike.planning.downloads import get_release_inputs

COMPARE = STUDIES["compare"]
COMPARE_CLUSTER_SETTINGS = {
    "time_step": cfg.compare.time_step,
    "permutations": cfg.compare.permutations,
    "seed": cfg.seed,
}
COMPARE_RANKING_SETTINGS = {
    "seeds": COMPARE.seeds,
    "predictors": list(PREDICTORS),
    "trained": [name for name in COMPARE.trained if name in COMPARE.models],
}
COMPARE_PROBES = get_model_files(["final"], "probes.tsv") + [
    f"{COMPARE.directory}/probes/{name}/probes.tsv"
    for name in cfg.compare.variants
    if name != "batch_norm"
]
COMPARE_FIGURE_TABLES = {
    "ranking": "ranking.tsv",
    "differences": "ranking.tsv",
    "time": "time.tsv",
    "rsa": "rsa.tsv",
    "robustness": "robustness.tsv",
}


rule measure_variants:
    input:
        unpack(get_network_inputs),
        stimuli=STIMULI,
    output:
        variants=f"{RESULTS}/models/{{model}}/variants.tsv",
    log:
        f"{RESULTS}/logs/measure_variants/{{model}}.log",
    conda:
        "../../envs/torch.yaml"
    threads: cfg.training.threads
    resources:
        **get_resources(cfg, "measuring"),
    params:
        settings=serialize_step(
            "studies.compare.variants.MeasureVariants",
            network=lambda w: NETWORKS.get(w.get("model")),
            inference=lambda w: get_inference_config(w.get("model")),
            variants=lambda w: COMPARE.build_variants(get_inference_config(w.get("model"))),
            device=cfg.training.device,
        ),
        files=serialize_files,
    shell:
        RUN_STEP


use rule measure_variants as measure_untrained_variants with:
    input:
        **rules.measure_untrained.input,
    output:
        variants=f"{BASELINES}/untrained/variants.tsv",
    log:
        f"{RESULTS}/logs/measure_untrained_variants.log",


use rule probe_model as probe_variant with:
    input:
        **PROBE_WORD_FILES,
        model=f"{RESULTS}/models/final/model.pt",
    output:
        probes=f"{COMPARE.directory}/probes/{{variant}}/probes.tsv",
        left_out=temp(f"{COMPARE.directory}/probes/{{variant}}/left_out.json"),
        examples=temp(f"{COMPARE.directory}/probes/{{variant}}/examples.npz"),
    log:
        f"{RESULTS}/logs/probe_variant/{{variant}}.log",
    params:
        settings=serialize_step(
            "probes.measure.ProbeModel",
            inference=lambda w: COMPARE.build_variants(PROBE_INFERENCE_CONFIG)[w.variant],
            **PROBE_SETTINGS,
        ),
        files=serialize_files,


rule rank_models:
    input:
        **get_ranking_inputs(COMPARE.models),
        **get_pattern_inputs(COMPARE.models),
        also=get_model_files(COMPARE.models, "metrics.json"),
    output:
        ranks=f"{COMPARE.directory}/ranking.tsv",
        pairs=f"{COMPARE.directory}/pairs.tsv",
        encoding=f"{COMPARE.directory}/encoding.tsv",
    log:
        f"{RESULTS}/logs/rank_models.log",
    conda:
        "../../envs/analysis.yaml"
    threads: 4
    resources:
        **get_resources(cfg, "recordings"),
    params:
        settings=serialize_step(
            "fits.steps.RankModels",
            statistics=cfg.statistics,
            seed=cfg.seed,
            **COMPARE_RANKING_SETTINGS,
        ),
        files=serialize_files,
    shell:
        RUN_STEP


rule judge_robustness:
    input:
        **get_ranking_inputs(COMPARE.models),
        probes=COMPARE_PROBES if "final" in COMPARE.models else [],
        also=[
            *get_model_files(COMPARE.models, "metrics.json"),
            *get_model_files(
                [name for name in COMPARE.models if name not in PREDICTORS], "variants.tsv"
            ),
            f"{BASELINES}/untrained/variants.tsv",
        ],
    output:
        robustness=f"{COMPARE.directory}/robustness.tsv",
        ranks=f"{COMPARE.directory}/ranking_variants.tsv" if RECORDED.data else [],
    log:
        f"{RESULTS}/logs/judge_robustness.log",
    conda:
        "../../envs/analysis.yaml"
    params:
        settings=serialize_step(
            "studies.compare.robustness.JudgeRobustness",
            variants=list(COMPARE.build_variants(PROBE_INFERENCE_CONFIG)),
            **COMPARE.skipped_claim_settings,
            **COMPARE_RANKING_SETTINGS,
            **CLAIM_SETTINGS,
        ),
        files=serialize_files,
    shell:
        RUN_STEP


if RECORDED.has_time_courses:

    rule correlate_over_time:
        input:
            **(
                {"courses": f"{RECORDINGS}/participant_courses"}
                if RECORDED.has_participants
                else get_release_inputs(cfg, "stimuli", "time_courses")
            ),
            about=f"{RECORDINGS}/about.json",
            design=DESIGN,
            activity=[
                f"{RESULTS}/models/{name}/{'steps' if name in TEMPORAL_MODELS else 'activity'}.tsv"
                for name in COMPARE.over_time
            ],
        output:
            maps=f"{COMPARE.directory}/time.tsv",
        log:
            f"{RESULTS}/logs/correlate_over_time.log",
        conda:
            "../../envs/analysis.yaml"
        params:
            settings=serialize_step(
                "studies.compare.over_time.CorrelateOverTime", **COMPARE_CLUSTER_SETTINGS
            ),
            files=serialize_files,
        shell:
            RUN_STEP

    rule compare_patterns:
        input:
            also=track_user_files(
                list_epochs_inputs(cfg, with_components=False) if RECORDED.has_participants else []
            ),
            design=DESIGN,
            sources=get_recording_files("sources.npz", not RECORDED.has_participants),
            stimuli=STIMULI,
            patterns=get_model_files(COMPARE.over_time, "patterns.npz"),
        output:
            maps=f"{COMPARE.directory}/rsa.tsv",
        log:
            f"{RESULTS}/logs/compare_patterns.log",
        conda:
            "../../envs/analysis.yaml"
        resources:
            **get_resources(cfg, "recordings"),
        params:
            settings=serialize_step(
                "studies.compare.over_time.ComparePatterns",
                access=get_epochs_access(cfg) if RECORDED.has_participants else None,
                max_stimulus_count=cfg.compare.rsa_stimuli,
                data=RECORDED.data,
                **COMPARE_CLUSTER_SETTINGS,
            ),
            files=serialize_files,
        shell:
            RUN_STEP


rule draw_comparison:
    input:
        table=lambda w: f"{COMPARE.directory}/{COMPARE_FIGURE_TABLES[w.view]}",
        about=get_files_if_recorded("about.json"),
        metrics=lambda w: get_model_files(
            COMPARE.over_time * (w.view in ("time", "rsa")), "metrics.json"
        ),
    output:
        **plan.figure_files("compare_{view}"),
    log:
        f"{RESULTS}/logs/draw_comparison/{{view}}.log",
    wildcard_constraints:
        view="|".join(COMPARE_FIGURE_TABLES),
    conda:
        "../../envs/analysis.yaml"
    params:
        settings=serialize_step(
            "studies.compare.figures.DrawComparison",
            view=lambda w: w.view,
            alpha=cfg.statistics.alpha,
            style=plan.style,
        ),
        files=serialize_files,
    shell:
        RUN_STEP


rule summarise_comparison:
    input:
        ranks=f"{COMPARE.directory}/ranking.tsv" if RECORDED.data else [],
        pairs=f"{COMPARE.directory}/pairs.tsv" if RECORDED.data else [],
        robustness=f"{COMPARE.directory}/robustness.tsv" if HAS_READER else [],
        about=get_files_if_recorded("about.json"),
    output:
        **get_summary_outputs(COMPARE),
    log:
        f"{RESULTS}/logs/summarise_comparison.log",
    conda:
        "../../envs/analysis.yaml"
    params:
        settings=serialize_step(
            "studies.compare.summarise.SummariseComparison",
            alpha=cfg.statistics.alpha,
            covariates=cfg.covariates,
            skipped_figures=list(COMPARE.left_out),
            left_out=plan.left_out,
            tiny=plan.tiny,
        ),
        files=serialize_files,
    shell:
        RUN_STEP
