# Lexical decision: two dedicated readers against the human data, item by item.
BEHAVIOUR = STUDIES["behaviour"]
BEHAVIOUR_FONTS = as_list(BEHAVIOUR.rendering.font) or BEHAVIOUR.rendering.fonts
BEHAVIOUR_METRICS = [
    f"{BEHAVIOUR.directory}/models/{name}/metrics.json" for name in BEHAVIOUR.readers
]


rule list_decision_items:
    input:
        decisions=track_user_files(BEHAVIOUR.data),
        also=track_user_files([*as_list(BEHAVIOUR.lexicon_config.table), *BEHAVIOUR_FONTS]),
    output:
        item_table=f"{BEHAVIOUR.directory}/items.tsv",
        excluded=f"{BEHAVIOUR.directory}/left_out.tsv",
        lexicon=f"{BEHAVIOUR.directory}/lexicon.tsv",
        words=f"{BEHAVIOUR.directory}/taught_words.txt",
    log:
        f"{RESULTS}/logs/list_decision_items.log",
    # A table that does not match the word list should stop the run before any training.
    priority: PRIORITY_ABOVE_TRAINING
    conda:
        "../../envs/analysis.yaml"
    params:
        settings=serialize_step(
            "studies.behaviour.items.ListDecisionItems",
            dataset=BEHAVIOUR.dataset,
            columns=cfg.behaviour.columns,
            language=BEHAVIOUR.language,
            lexicon_config=BEHAVIOUR.lexicon_config,
            vocabulary=BEHAVIOUR.readers["balanced"].vocabulary,
            canvas=cfg.canvas,
            rendering=BEHAVIOUR.rendering,
            seed=cfg.seed,
        ),
        files=serialize_files,
    shell:
        RUN_STEP


use rule collect_fonts as collect_decision_fonts with:
    input:
        lexicon=f"{BEHAVIOUR.directory}/lexicon.tsv",
        custom_fonts=track_user_files(BEHAVIOUR.lexicon_config.fonts),
    output:
        fonts=directory(f"{BEHAVIOUR.directory}/fonts"),
    log:
        f"{RESULTS}/logs/collect_decision_fonts.log",


use rule train_model as train_decision_reader with:
    input:
        lexicon=f"{BEHAVIOUR.directory}/lexicon.tsv",
        words=f"{BEHAVIOUR.directory}/taught_words.txt",
        fonts=f"{BEHAVIOUR.directory}/fonts",
        start=get_pretrained_file(cfg, cfg.model),
    output:
        model=f"{BEHAVIOUR.directory}/models/{{reader}}/model.pt",
        metrics=f"{BEHAVIOUR.directory}/models/{{reader}}/metrics.json",
    log:
        f"{RESULTS}/logs/train_decision_reader/{{reader}}.log",
    wildcard_constraints:
        reader="|".join(BEHAVIOUR.readers),
    priority: 1
    params:
        settings=serialize_step(
            "training.steps.TrainModel",
            name=lambda w: f"{w.reader} reader",
            setup=lambda w: build_training_config(cfg, BEHAVIOUR.readers[w.reader]),
            **get_runtime_options(cfg),
        ),
        files=serialize_files,


rule measure_evidence:
    input:
        models=[f"{BEHAVIOUR.directory}/models/{name}/model.pt" for name in BEHAVIOUR.readers],
        item_table=f"{BEHAVIOUR.directory}/items.tsv",
        also=track_user_files(BEHAVIOUR_FONTS),
    output:
        evidence=f"{BEHAVIOUR.directory}/evidence.tsv",
    log:
        f"{RESULTS}/logs/measure_evidence.log",
    conda:
        "../../envs/torch.yaml"
    # Nothing else is left to run beside it.
    threads: max(4, cfg.training.threads)
    resources:
        **get_resources(cfg, "measuring"),
    params:
        settings=serialize_step(
            "studies.behaviour.evidence.MeasureEvidence",
            canvas=cfg.canvas,
            rendering=BEHAVIOUR.rendering,
            seed=cfg.seed,
            device=cfg.training.device,
        ),
        files=serialize_files,
    shell:
        RUN_STEP


rule compare_decisions:
    input:
        item_table=f"{BEHAVIOUR.directory}/items.tsv",
        excluded=f"{BEHAVIOUR.directory}/left_out.tsv",
        evidence=f"{BEHAVIOUR.directory}/evidence.tsv",
        metrics=BEHAVIOUR_METRICS,
    output:
        **get_summary_outputs(BEHAVIOUR),
        estimates=f"{BEHAVIOUR.directory}/estimates.tsv",
        curves=f"{BEHAVIOUR.directory}/curves.tsv",
    log:
        f"{RESULTS}/logs/compare_decisions.log",
    conda:
        "../../envs/analysis.yaml"
    params:
        settings=serialize_step(
            "studies.behaviour.summarise.CompareDecisions",
            dataset=BEHAVIOUR.dataset,
            credit=f"{cfg.datasets['flp'].credit}, under {cfg.datasets['flp'].licence}",
            language=BEHAVIOUR.language,
            resamples=cfg.behaviour.resamples,
            min_accuracy=cfg.statistics.min_accuracy,
            tiny=plan.tiny,
            seed=cfg.seed,
        ),
        files=serialize_files,
    shell:
        RUN_STEP


rule draw_decisions:
    input:
        estimates=f"{BEHAVIOUR.directory}/estimates.tsv",
        curves=f"{BEHAVIOUR.directory}/curves.tsv",
        metrics=BEHAVIOUR_METRICS,
    output:
        **plan.figure_files("behaviour_decisions"),
    log:
        f"{RESULTS}/logs/draw_decisions.log",
    conda:
        "../../envs/analysis.yaml"
    params:
        settings=serialize_step(
            "studies.behaviour.figure.DrawDecisions", dataset=BEHAVIOUR.dataset, style=plan.style
        ),
        files=serialize_files,
    shell:
        RUN_STEP
