# The leaderboard: every model against human reading data, in each data set's language.
from brainlike.planning.stimuli import get_language_lexicon
from brainlike.studies.people.plan import SHIPPED_SCORES

PEOPLE = STUDIES["people"]
PEOPLE_MODEL = f"{PEOPLE.directory}/{{language}}/{{model}}"
PEOPLE_WORDS = {
    "lexicon": f"{PEOPLE.directory}/{{language}}/lexicon.tsv",
    "words": f"{PEOPLE.directory}/{{language}}/words.txt",
    "untaught": f"{PEOPLE.directory}/{{language}}/untaught.txt",
}
PEOPLE_FONTS = f"{PEOPLE.directory}/{{language}}/fonts"
PEOPLE_VIEWS = {name: "paper" if name in CHECKPOINTS else "full" for name in NETWORKS}


wildcard_constraints:
    language="[^/]+",


localrules:
    gather_items,


rule gather_items:
    input:
        definition=track_user_files(lambda w: PEOPLE.definitions[w.dataset]),
        data_files=track_user_files(lambda w: PEOPLE.list_data_files(w.dataset)),
        also=track_user_files(as_list(cfg.lexicon.table)),
    output:
        item_table=f"{PEOPLE.directory}/data/{{dataset}}/items.tsv",
        arrays=f"{PEOPLE.directory}/data/{{dataset}}/arrays.npz",
        excluded=f"{PEOPLE.directory}/data/{{dataset}}/excluded.tsv",
    log:
        f"{RESULTS}/logs/gather_items/{{dataset}}.log",
    priority: PRIORITY_ABOVE_TRAINING
    conda:
        "../../envs/analysis.yaml"
    params:
        settings=serialize_step(
            "studies.people.prepare.GatherItems",
            context=lambda w: PEOPLE.build_context(w.dataset),
            subset=lambda w: PEOPLE.decisions.get(w.dataset),
            code_fingerprint=PEOPLE.hash_dataset_code,
        ),
        files=serialize_files,
    shell:
        RUN_STEP


rule list_words:
    input:
        item_tables=PEOPLE.list_item_files,
        also=track_user_files(as_list(cfg.lexicon.table)),
    output:
        **PEOPLE_WORDS,
    log:
        f"{RESULTS}/logs/list_words/{{language}}.log",
    priority: PRIORITY_ABOVE_TRAINING
    conda:
        "../../envs/analysis.yaml"
    params:
        settings=serialize_step(
            "studies.people.prepare.ListWords",
            language=lambda w: w.language,
            lexicon_config=lambda w: get_language_lexicon(cfg, w.language),
        ),
        files=serialize_files,
    shell:
        RUN_STEP


use rule collect_fonts as collect_people_fonts with:
    input:
        lexicon=PEOPLE_WORDS["lexicon"],
        custom_fonts=track_user_files(lambda w: get_language_lexicon(cfg, w.language).fonts),
    output:
        fonts=directory(PEOPLE_FONTS),
    log:
        f"{RESULTS}/logs/collect_people_fonts/{{language}}.log",
    priority: PRIORITY_ABOVE_TRAINING


use rule train_model as train_for_people with:
    input:
        **PEOPLE_WORDS,
        fonts=PEOPLE_FONTS,
        start=lambda w: get_pretrained_file(cfg, PEOPLE.trainings[w.model]),
        also=lambda w: PEOPLE.list_prerequisites(w.language, w.model),
    output:
        model=f"{PEOPLE_MODEL}/model.pt",
        metrics=f"{PEOPLE_MODEL}/metrics.json",
    log:
        f"{RESULTS}/logs/train_for_people/{{language}}/{{model}}.log",
    wildcard_constraints:
        model=build_name_pattern(PEOPLE.trainings),
    priority: lambda w: 1 + build_training_config(cfg, PEOPLE.trainings[w.model]).images
    params:
        settings=serialize_step(
            "studies.people.training.TrainForPeople",
            name=lambda w: f"{w.language}/{w.model}",
            setup=lambda w: build_training_config(cfg, PEOPLE.trainings[w.model]),
            **get_runtime_options(cfg),
        ),
        files=serialize_files,


rule train_detector:
    output:
        model=f"{PEOPLE.directory}/detectors/{{seed}}/model.pt",
    log:
        f"{RESULTS}/logs/train_detector/{{seed}}.log",
    wildcard_constraints:
        seed=r"\d+",
    priority: 1
    conda:
        "../../envs/torch.yaml"
    threads: cfg.training.threads
    resources:
        **get_resources(cfg, "training"),
    params:
        settings=serialize_step(
            "lexical.steps.TrainDetector",
            config=lambda w: cfg.people.lexical_reader.detector,
            canvas=cfg.canvas,
            seed=lambda w: cfg.seed + int(w.seed),
            device=cfg.training.device,
            store=get_runtime_options(cfg)["store"],
        ),
        files=serialize_files,
    shell:
        RUN_TRAINING


rule build_lexical_reader:
    input:
        **PEOPLE_WORDS,
        detector=lambda w: f"{PEOPLE.directory}/detectors/{PEOPLE.lexical_runs[w.model]}/model.pt",
    output:
        model=f"{PEOPLE_MODEL}/model.pt",
        metrics=f"{PEOPLE_MODEL}/metrics.json",
    log:
        f"{RESULTS}/logs/build_lexical_reader/{{language}}/{{model}}.log",
    wildcard_constraints:
        model=build_name_pattern(PEOPLE.lexical_runs),
    conda:
        "../../envs/torch.yaml"
    threads: cfg.training.threads
    resources:
        **get_resources(cfg, "measuring"),
    params:
        settings=serialize_step(
            "lexical.steps.BuildReader",
            vocabulary=lambda w: cfg.people.lexical_reader.vocabulary,
            device=cfg.training.device,
        ),
        files=serialize_files,
    shell:
        RUN_STEP


rule measure_items:
    input:
        unpack(get_benchmark_network_inputs),
        item_tables=PEOPLE.list_item_files,
        definitions=track_user_files(PEOPLE.list_definitions),
    output:
        responses=f"{PEOPLE_MODEL}/responses.npz",
    log:
        f"{RESULTS}/logs/measure_items/{{language}}/{{model}}.log",
    wildcard_constraints:
        model=build_name_pattern({*PEOPLE.measured_models} - {*PEOPLE.language_models}),
    conda:
        "../../envs/torch.yaml"
    threads: cfg.training.threads
    resources:
        **get_resources(cfg, "measuring"),
    params:
        settings=serialize_step(
            "studies.people.measure.MeasureItems",
            network=lambda w: NETWORKS.get(w.model),
            decisions=PEOPLE.select_decisions,
            language=lambda w: w.language,
            canvas=lambda w: VIEWS[PEOPLE_VIEWS.get(w.model, "canvas")],
            inference=lambda w: get_inference_config(w.model),
            device=cfg.training.device,
            **{
                key: lambda w, key=key: PEOPLE.get_rendering_settings(w.language, w.model)[key]
                for key in ("letter_case", "rendering", "untrained", "factory")
            },
        ),
        files=serialize_files,
    shell:
        RUN_STEP


use rule measure_items as read_items with:
    input:
        item_tables=PEOPLE.list_item_files,
        definitions=track_user_files(PEOPLE.list_definitions),
        also=track_user_files(
            lambda w: get_language_model_input(PREDICTORS[w.model].language_model)
        ),
    log:
        f"{RESULTS}/logs/read_items/{{language}}/{{model}}.log",
    wildcard_constraints:
        model=build_name_pattern(PEOPLE.language_models),
    params:
        settings=serialize_step(
            "studies.people.measure.ReadItems",
            decisions=PEOPLE.select_decisions,
            predictor=lambda w: PREDICTORS[w.model],
            device=cfg.training.device,
        ),
        files=serialize_files,


rule score_people:
    input:
        item_tables=PEOPLE.list_item_files,
        arrays=lambda w: PEOPLE.list_item_files(w, "arrays.npz"),
        excluded=lambda w: PEOPLE.list_item_files(w, "excluded.tsv"),
        definitions=track_user_files(PEOPLE.list_definitions),
        responses=lambda w: PEOPLE.list_model_files(PEOPLE.measured_models, "responses.npz"),
        metrics=lambda w: PEOPLE.list_model_files(PEOPLE.trained_models, "metrics.json"),
        table_files=track_user_files(PEOPLE.tables.values()),
        shipped_scores=track_user_files(SHIPPED_SCORES if PEOPLE.uses_shipped_scores else None),
    output:
        **get_summary_outputs(PEOPLE),
        scores=f"{PEOPLE.directory}/scores.tsv",
        leaderboard=f"{PEOPLE.directory}/leaderboard.tsv",
        checks=f"{PEOPLE.directory}/checks.tsv",
        curves=f"{PEOPLE.directory}/curves.tsv",
        lexical_scores=f"{PEOPLE.directory}/lexical_scores.npz",
    log:
        f"{RESULTS}/logs/score_people.log",
    conda:
        "../../envs/analysis.yaml"
    params:
        settings=serialize_step(
            "studies.people.summarise.ScorePeople",
            decisions=PEOPLE.decisions,
            table_names=list(PEOPLE.tables),
            credits={name: f"{d.credit}. {d.licence}." for name, d in cfg.datasets.items()},
            candidate=PEOPLE.candidate,
            half=cfg.people.half,
            resamples=cfg.people.resamples,
            min_accuracy=cfg.statistics.min_accuracy,
            tiny=plan.tiny,
            seed=cfg.seed,
            code_fingerprint=PEOPLE.hash_dataset_code,
        ),
        files=serialize_files,
    shell:
        RUN_STEP


rule draw_people:
    input:
        scores=f"{PEOPLE.directory}/scores.tsv",
        curves=f"{PEOPLE.directory}/curves.tsv",
    output:
        **plan.figure_files("people"),
    log:
        f"{RESULTS}/logs/draw_people.log",
    conda:
        "../../envs/analysis.yaml"
    params:
        settings=serialize_step(
            "studies.people.figure.DrawPeople", half=cfg.people.half, style=plan.style
        ),
        files=serialize_files,
    shell:
        RUN_STEP
