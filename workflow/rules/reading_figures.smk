# The reading study's figures, in the paper's order.
SCORED = {name: NAMED_MODELS[name] for name in ("illiterate", "final") if name in NAMED_MODELS}


wildcard_constraints:
    profile_figure=build_name_pattern(FIGURES.rows),


rule map_activity:
    input:
        about=get_recording_files("about.json"),
        sources=get_recording_files("sources.npz"),
        stimuli=STIMULI,
        design=DESIGN,
    output:
        maps=f"{RECORDINGS}/activity_maps.tsv",
    log:
        f"{RESULTS}/logs/map_activity.log",
    conda:
        "../../envs/analysis.yaml"
    resources:
        **get_resources(cfg, "recordings"),
    params:
        settings=serialize_step("studies.reading.source_maps.MapActivity"),
        files=serialize_files,
    shell:
        RUN_STEP


rule draw_figure1:
    input:
        about=get_recording_files("about.json"),
        responses=get_recording_files("responses.tsv"),
        ceilings=get_recording_files("ceilings.tsv"),
        contrasts=get_recording_files("contrasts.tsv", RECORDED.has_participants),
        time_courses=get_recording_files("time_courses.tsv", RECORDED.has_time_courses),
        maps=get_recording_files("activity_maps.tsv", RECORDED.has_sources),
        dipoles=get_recording_files(
            "dipoles.tsv", RECORDED.has_sources and RECORDED.has_participants
        ),
        stimuli=STIMULI,
        design=DESIGN,
        images=CANVAS_IMAGES,
        also=track_user_files(UNRENDERED_IMAGES),
    output:
        **plan.figure_files("{recordings_figure}"),
    log:
        f"{RESULTS}/logs/draw_figure1/{{recordings_figure}}.log",
    wildcard_constraints:
        recordings_figure="figure1|figure1_s1",
    conda:
        "../../envs/analysis.yaml"
    params:
        settings=serialize_step(
            "studies.reading.figures.figure1.DrawFigure1",
            primary=lambda wildcards: wildcards.recordings_figure == "figure1",
            source=SOURCE,
            crop=cfg.stimuli.table is None,
            alpha=cfg.statistics.alpha,
            style=plan.style,
        ),
        files=serialize_files,
    shell:
        RUN_STEP


rule draw_figure2:
    input:
        examples=f"{RESULTS}/training/examples.npz",
    output:
        **plan.figure_files("figure2"),
    log:
        f"{RESULTS}/logs/draw_figure2.log",
    conda:
        "../../envs/analysis.yaml"
    params:
        settings=serialize_step(
            "studies.reading.figures.figure2.DrawFigure2", model=REFERENCE_MODEL, style=plan.style
        ),
        files=serialize_files,
    shell:
        RUN_STEP


rule contrast_conditions:
    input:
        activity=lambda w: get_model_files(FIGURES.models([w.profile_figure]), "activity.tsv"),
        design=DESIGN,
    output:
        contrasts=f"{RESULTS}/contrasts/{{profile_figure}}.tsv",
    log:
        f"{RESULTS}/logs/contrast_conditions/{{profile_figure}}.log",
    conda:
        "../../envs/analysis.yaml"
    params:
        settings=serialize_step(
            "studies.reading.contrasts.ContrastConditions", paired=cfg.statistics.paired
        ),
        files=serialize_files,
    shell:
        RUN_STEP


rule draw_figure3:
    input:
        unpack(lambda w: get_model_result_inputs(FIGURES.models([w.profile_figure]))),
        contrasts=f"{RESULTS}/contrasts/{{profile_figure}}.tsv",
        design=DESIGN,
        about=get_files_if_recorded("about.json"),
        ceilings=get_files_if_recorded("ceilings.tsv"),
    output:
        **plan.figure_files("{profile_figure}"),
    log:
        f"{RESULTS}/logs/draw_figure3/{{profile_figure}}.log",
    conda:
        "../../envs/analysis.yaml"
    params:
        settings=serialize_step(
            "studies.reading.figures.figure3.DrawFigure3",
            rows=lambda w: FIGURES.rows[w.profile_figure],
            overlay=lambda w: w.profile_figure == "figure3_s3",
            alpha=cfg.statistics.alpha,
            style=plan.style,
        ),
        files=serialize_files,
    shell:
        RUN_STEP


rule draw_figure5:
    input:
        **get_model_result_inputs(FIGURES.models(["figure5"])),
        about=f"{RESULTS}/recordings/about.json",
        ceilings=f"{RESULTS}/recordings/ceilings.tsv",
    output:
        **plan.figure_files("figure5"),
    log:
        f"{RESULTS}/logs/draw_figure5.log",
    conda:
        "../../envs/analysis.yaml"
    params:
        settings=serialize_step(
            "studies.reading.figures.figure5.DrawFigure5",
            sweeps=FIGURES.figure5,
            style=plan.style,
        ),
        files=serialize_files,
    shell:
        RUN_STEP


rule map_correlations:
    input:
        about=get_recording_files("about.json"),
        sources=get_recording_files("sources.npz"),
        activity=f"{RESULTS}/models/{{model}}/activity.tsv",
        best_layers=f"{RESULTS}/models/{{model}}/best_layers.tsv",
    output:
        maps=f"{RESULTS}/models/{{model}}/correlation_maps.tsv",
    log:
        f"{RESULTS}/logs/map_correlations/{{model}}.log",
    conda:
        "../../envs/analysis.yaml"
    resources:
        **get_resources(cfg, "recordings"),
    params:
        settings=serialize_step("studies.reading.source_maps.MapCorrelations"),
        files=serialize_files,
    shell:
        RUN_STEP


rule draw_figure6:
    input:
        about=get_recording_files("about.json"),
        responses=get_recording_files("responses.tsv"),
        design=DESIGN,
        activity=f"{RESULTS}/models/final/activity.tsv",
        best_layers=f"{RESULTS}/models/final/best_layers.tsv",
        metrics=f"{RESULTS}/models/final/metrics.json",
        maps=f"{RESULTS}/models/final/correlation_maps.tsv" if RECORDED.has_sources else [],
    output:
        **plan.figure_files("figure6"),
    log:
        f"{RESULTS}/logs/draw_figure6.log",
    conda:
        "../../envs/analysis.yaml"
    params:
        settings=serialize_step("studies.reading.figures.figure6.DrawFigure6", style=plan.style),
        files=serialize_files,
    shell:
        RUN_STEP


rule score_brain:
    input:
        sources=get_recording_files("sources.npz"),
        participants=get_recording_files("participant_sources"),
        stimuli=STIMULI,
        design=DESIGN,
        kernels=f"{RESULTS}/models/{{model}}/kernels.npz",
    output:
        scores=f"{RESULTS}/models/{{model}}/brain_score.tsv",
        courses=f"{RESULTS}/models/{{model}}/brain_score_courses.tsv",
        maps=f"{RESULTS}/models/{{model}}/brain_score_maps.npz",
    log:
        f"{RESULTS}/logs/score_brain/{{model}}.log",
    conda:
        "../../envs/analysis.yaml"
    # Threads help only with the large matrix products that many stimuli give.
    threads: 4 if len(plan.stimuli.ids) > 2000 else 1
    resources:
        **get_resources(cfg, "recordings"),
    params:
        settings=serialize_step(
            "studies.reading.brain_score.ComputeBrainScore",
            brain_score=cfg.recordings.brain_score,
            seed=cfg.seed,
            data=RECORDED.data,
        ),
        files=serialize_files,
    shell:
        RUN_STEP


rule draw_figure6_s1:
    input:
        about=get_recording_files("about.json"),
        courses=get_model_files(SCORED.values(), "brain_score_courses.tsv"),
        maps=get_model_files(SCORED.values(), "brain_score_maps.npz"),
        also=get_model_files(SCORED.values(), "best_layers.tsv"),
        metrics=get_model_files(SCORED.values(), "metrics.json"),
    output:
        **plan.figure_files("figure6_s1"),
    log:
        f"{RESULTS}/logs/draw_figure6_s1.log",
    conda:
        "../../envs/analysis.yaml"
    params:
        settings=serialize_step(
            "studies.reading.figures.figure6_s1.DrawFigure6S1",
            names=list(SCORED),
            brain_score=cfg.recordings.brain_score,
            alpha=cfg.statistics.alpha,
            style=plan.style,
        ),
        files=serialize_files,
    shell:
        RUN_STEP


rule draw_figure7:
    input:
        probes=f"{RESULTS}/models/final/probes.tsv",
        left_out=f"{RESULTS}/models/final/probes_left_out.json",
        examples=f"{RESULTS}/models/final/probe_examples.npz",
        metrics=f"{RESULTS}/models/final/metrics.json",
    output:
        **plan.figure_files("figure7"),
    log:
        f"{RESULTS}/logs/draw_figure7.log",
    conda:
        "../../envs/analysis.yaml"
    params:
        settings=serialize_step("studies.reading.figures.figure7.DrawFigure7", style=plan.style),
        files=serialize_files,
    shell:
        RUN_STEP


rule draw_ranking:
    input:
        ranks=f"{RESULTS}/fits/ranking.tsv",
    output:
        **plan.figure_files("ranking"),
    log:
        f"{RESULTS}/logs/draw_ranking.log",
    conda:
        "../../envs/analysis.yaml"
    params:
        settings=serialize_step(
            "figures.ranking.DrawRanking", alpha=cfg.statistics.alpha, style=plan.style
        ),
        files=serialize_files,
    shell:
        RUN_STEP


rule draw_sensors:
    input:
        about=get_recording_files("about.json"),
        design=DESIGN,
        time_courses=get_recording_files("time_courses.tsv"),
        maps=f"{RESULTS}/fits/sensors.tsv",
        evoked=f"{RESULTS}/fits/evoked.tsv",
        metrics=get_model_files(["final"] * HAS_READER, "metrics.json"),
        info=f"{RESULTS}/fits/sensors-info.fif",
    output:
        **plan.figure_files("sensors"),
    log:
        f"{RESULTS}/logs/draw_sensors.log",
    conda:
        "../../envs/analysis.yaml"
    params:
        settings=serialize_step(
            "studies.reading.figures.sensors.DrawSensors",
            alpha=cfg.statistics.alpha,
            style=plan.style,
        ),
        files=serialize_files,
    shell:
        RUN_STEP
