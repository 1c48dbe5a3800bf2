# The report and the target of every study in `brainlike.registry`.


localrules:
    write_study_report,


rule write_study_report:
    input:
        template=f"{PACKAGE}/report/study.html.jinja",
        also=lambda w: [BASE_TEMPLATE, *get_figure_files(STUDIES[w.study].figures)],
        summary=f"{RESULTS}/{{study}}/summary.tsv",
        claims=f"{RESULTS}/{{study}}/claims.tsv",
        about=f"{RESULTS}/{{study}}/about.json",
        figures=lambda w: [plan.figure_files(name)["png"] for name in STUDIES[w.study].figures],
        captions=lambda w: [get_caption_path(w.study, name) for name in STUDIES[w.study].figures],
        data=track_user_files(lambda w: STUDIES[w.study].data),
    output:
        page=f"{RESULTS}/{{study}}/report.html",
        provenance=f"{RESULTS}/{{study}}/provenance.json",
    log:
        f"{RESULTS}/logs/write_study_report/{{study}}.log",
    wildcard_constraints:
        study="|".join(STUDIES),
    conda:
        "../../envs/analysis.yaml"
    params:
        settings=serialize_step(
            "report.page.WriteStudyReport",
            title=lambda w: STUDIES[w.study].title,
            source=lambda w: STUDIES[w.study].source,
            titles=lambda w: STUDIES[w.study].titles,
            missing=lambda w: STUDIES[w.study].left_out,
            config=lambda w: {
                key: getattr(cfg, key) for key in ("scale", "seed", "data_dir", "figures", w.study)
            },
            snakemake=snakemake.__version__,
        ),
        files=serialize_files,
    shell:
        RUN_STEP


for study in STUDIES:

    rule:
        name:
            study
        input:
            f"{RESULTS}/{study}/report.html",


for study, reason in plan.skipped_studies.items():

    rule:
        name:
            study
        input:
            lambda wildcards, text=f"{study} cannot run. {reason}": sys.exit(text),
