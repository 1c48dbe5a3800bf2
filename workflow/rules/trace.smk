from brainlike.planning.config import load_defaults
from brainlike.studies.trace.settings import TraceSweepConfig

TRACE = STUDIES["trace"]
TRACE_DESIGN = select_fields(TraceSweepConfig, cfg.trace)


localrules:
    summarise_trace,
    draw_trace_figure,


rule prepare_trace_samples:
    input:
        also=track_user_files(lambda w: list(TRACE.sources[w.source].files.values())),
    output:
        samples=temp(f"{TRACE.directory}/data/{{source}}/samples.npz"),
        metadata=f"{TRACE.directory}/data/{{source}}/facts.json",
    log:
        f"{RESULTS}/logs/prepare_trace_samples/{{source}}.log",
    wildcard_constraints:
        source=build_name_pattern(TRACE.sources),
    conda:
        "../../envs/analysis.yaml"
    resources:
        **get_resources(cfg, "recordings"),
    params:
        settings=serialize_step(
            "studies.trace.prepare.PrepareTraceSamples",
            source=lambda w: TRACE.sources[w.source],
            folds=cfg.trace.folds,
            seed=cfg.seed,
        ),
        files=serialize_files,
    shell:
        RUN_STEP


rule fit_trace_methods:
    input:
        samples=f"{TRACE.directory}/data/{{source}}/samples.npz",
    output:
        scores=f"{TRACE.directory}/data/{{source}}/scores.tsv",
        examples=f"{TRACE.directory}/data/{{source}}/examples.npz",
    log:
        f"{RESULTS}/logs/fit_trace_methods/{{source}}.log",
    wildcard_constraints:
        source=build_name_pattern(TRACE.sources),
    conda:
        "../../envs/torch.yaml"
    threads: cfg.training.threads
    resources:
        **get_resources(cfg, "training"),
    params:
        settings=serialize_step(
            "studies.trace.fit.FitTraceMethods",
            design=TRACE_DESIGN,
            seed=cfg.seed,
            device=cfg.training.device,
            store=f"{RESULTS}/store/trace",
        ),
        files=serialize_files,
    shell:
        RUN_STEP


rule summarise_trace:
    input:
        scores=[f"{TRACE.directory}/data/{source}/scores.tsv" for source in TRACE.sources],
        metadata=[f"{TRACE.directory}/data/{source}/facts.json" for source in TRACE.sources],
    output:
        **get_summary_outputs(TRACE),
        scores=f"{TRACE.directory}/scores.tsv",
        curves=f"{TRACE.directory}/curves.tsv",
    log:
        f"{RESULTS}/logs/summarise_trace.log",
    conda:
        "../../envs/analysis.yaml"
    params:
        settings=serialize_step(
            "studies.trace.summary.SummariseTrace",
            design=TRACE_DESIGN,
            image_datasets=TRACE.figure_datasets["trace_bottlenecks"],
            brain_datasets=TRACE.figure_datasets["trace_fmri"],
            short=cfg.trace.recipe.max_steps
            < load_defaults("paper")["trace"]["recipe"]["max_steps"],
            tiny=plan.tiny,
        ),
        files=serialize_files,
    shell:
        RUN_STEP


rule draw_trace_figure:
    input:
        curves=f"{TRACE.directory}/curves.tsv",
        examples=[f"{TRACE.directory}/data/{source}/examples.npz" for source in TRACE.sources],
        metadata=[f"{TRACE.directory}/data/{source}/facts.json" for source in TRACE.sources],
    output:
        **plan.figure_files("{figure}"),
    log:
        f"{RESULTS}/logs/draw_trace_figure/{{figure}}.log",
    wildcard_constraints:
        figure="|".join(TRACE.figures),
    conda:
        "../../envs/analysis.yaml"
    params:
        settings=serialize_step(
            "studies.trace.figures.DrawTraceFigure",
            figure=lambda w: w.figure,
            datasets=lambda w: TRACE.figure_datasets[w.figure],
            design=TRACE_DESIGN,
            style=plan.style,
        ),
        files=serialize_files,
    shell:
        RUN_STEP
