from brainlike.studies.reading.plan import OVERVIEW, QUICKSTART, caption, plan_figures
from brainlike.studies.reading.plan import get_caption_flags, get_figure_title
from brainlike.studies.reading.plan import list_user_files
from brainlike.planning.config import Config

FIGURES = plan_figures(plan)
FIGURE_TITLES = {
    name: get_figure_title(name, numbered=plan.is_replication)
    for name in [*FIGURES.names, *FIGURES.left_out]
}
IS_RANKED = "ranking" in FIGURES.names
RANKING_RESULTS = {
    "ranks": [f"{RESULTS}/fits/ranking.tsv"] if IS_RANKED else [],
    "encoding": [f"{RESULTS}/fits/encoding.tsv"] if IS_RANKED else [],
}


include: "reading_figures.smk"


localrules:
    quickstart,
    judge_claims,
    write_report,


rule quickstart:
    """Figures 1, 2, 3, 6 and 7, their claims and the report."""
    input:
        [get_figure_outputs(name) for name in QUICKSTART if name in FIGURES.names],
        f"{RESULTS}/report.html",


for figure in FIGURES.names:

    rule:
        name:
            figure
        input:
            get_figure_outputs(figure),


for figure, reason in FIGURES.left_out.items():

    rule:
        name:
            figure
        input:
            lambda wildcards, text=f"{figure} is left out. {reason}": sys.exit(text),


if plan.is_replication:

    rule judge_claims:
        input:
            unpack(get_claim_inputs),
            design=DESIGN,
        output:
            claims=report(f"{RESULTS}/claims.tsv", caption=caption("claims"), category="Claims"),
        log:
            f"{RESULTS}/logs/judge_claims.log",
        conda:
            "../../envs/analysis.yaml"
        params:
            settings=serialize_step(
                "studies.reading.claims.verdicts.JudgeClaims",
                missing=lambda wildcards: get_report_scope().missing,
                not_run=lambda wildcards: get_report_scope().not_run,
                **CLAIM_SETTINGS,
            ),
            files=serialize_files,
        shell:
            RUN_STEP

else:

    rule judge_claims:
        input:
            **RANKING_RESULTS,
            about=get_files_if_recorded("about.json"),
            contrasts=get_recording_files("contrasts.tsv", RECORDED.has_participants),
        output:
            claims=report(f"{RESULTS}/claims.tsv", caption=caption("claims"), category="Claims"),
        log:
            f"{RESULTS}/logs/judge_claims.log",
        conda:
            "../../envs/analysis.yaml"
        params:
            settings=serialize_step(
                "studies.reading.custom_claims.JudgeCustomStudy",
                alpha=cfg.statistics.alpha,
                tiny=plan.tiny,
            ),
            files=serialize_files,
        shell:
            RUN_STEP


rule draw_overview:
    input:
        unpack(lambda wildcards: get_model_result_inputs(get_report_scope().seeds)),
    output:
        **plan.figure_files(OVERVIEW),
    log:
        f"{RESULTS}/logs/draw_overview.log",
    conda:
        "../../envs/analysis.yaml"
    params:
        settings=serialize_step("studies.reading.figures.overview.DrawOverview", style=plan.style),
        files=serialize_files,
    shell:
        RUN_STEP


rule write_report:
    input:
        unpack(get_report_inputs),
        **RANKING_RESULTS,
        coefficients=[f"{RESULTS}/fits/regression.tsv"] if "regression" in FIGURES.names else [],
        regions=get_model_files(VOXEL_MODELS, "regions.tsv"),
        template=f"{PACKAGE}/studies/reading/report.html.jinja",
        claims=f"{RESULTS}/claims.tsv",
        baselines=[f"{BASELINES}/fits.tsv"] if HAS_READER else [],
        design=DESIGN,
        stimuli=STIMULI,
        fonts=[FONTS] if HAS_READER else [],
        about=get_files_if_recorded("about.json"),
        data=track_user_files(
            [
                *list_user_files(cfg),
                STIMULI,
                *[LEXICON, FONTS] * HAS_READER,
                *CANVAS_IMAGES,
                *UNRENDERED_IMAGES,
                *get_files_if_recorded("responses.tsv"),
            ]
        ),
        overview=(
            [plan.figure_files(OVERVIEW)["png"], caption(OVERVIEW)] if plan.is_replication else []
        ),
    output:
        page=f"{RESULTS}/report.html",
        provenance=f"{RESULTS}/provenance.json",
    log:
        f"{RESULTS}/logs/write_report.log",
    conda:
        "../../envs/analysis.yaml"
    params:
        settings=serialize_step(
            "studies.reading.report.WriteReport",
            missing=lambda wildcards: get_report_scope().missing,
            titles=FIGURE_TITLES,
            caption_flags=get_caption_flags(plan),
            notes=plan.notes,
            config=select_fields(Config, cfg),
            final=build_training_config(cfg, REFERENCE_MODEL) if HAS_READER else None,
            statistics=cfg.statistics,
            seeds=lambda wildcards: get_report_scope().seeds,
            calibrated=CLAIM_SETTINGS["calibrated"],
            left_out=plan.left_out,
            snakemake=snakemake.__version__,
        ),
        files=serialize_files,
    shell:
        RUN_STEP
