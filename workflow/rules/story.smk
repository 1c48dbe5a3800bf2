STORY = STUDIES["story"]
STORY_SCORE_FILES = {
    name: f"{STORY.directory}/{name}.tsv"
    for name in ("scores", "nulls", "regions", "exclusions", "controls")
}
STORY_SCORE_FILES["counts"] = f"{STORY.directory}/counts.json"


localrules:
    fetch_aal_atlas,


rule simulate_story:
    output:
        **(STORY.simulated_files | {"scans": list(STORY.simulated_files["scans"].values())}),
    log:
        f"{RESULTS}/logs/simulate_story.log",
    conda:
        "../../envs/analysis.yaml"
    params:
        settings=serialize_step("studies.story.simulate.SimulateStory", seed=cfg.seed),
        files=serialize_files,
    shell:
        RUN_STEP


rule fetch_aal_atlas:
    output:
        **STORY.get_atlas_files("aal"),
    log:
        f"{RESULTS}/logs/fetch_aal_atlas.log",
    priority: PRIORITY_ABOVE_TRAINING
    conda:
        "../../envs/analysis.yaml"
    params:
        settings=serialize_step("studies.story.prepare.FetchAalAtlas", data_dir=cfg.data_dir),
        files=serialize_files,
    shell:
        RUN_STEP


rule prepare_story_text:
    input:
        book=track_user_files(STORY.files.book),
        words=track_user_files(STORY.files.words),
    output:
        words=f"{STORY.directory}/words.tsv",
        token_ids=f"{STORY.directory}/text/numbers.npz",
        metadata=f"{STORY.directory}/text/facts.json",
    log:
        f"{RESULTS}/logs/prepare_story_text.log",
    conda:
        "../../envs/analysis.yaml"
    params:
        settings=serialize_step(
            "studies.story.prepare.PrepareStoryText",
            columns=STORY.files.columns,
            language=STORY.files.language,
            vocabulary=cfg.story.vocabulary,
        ),
        files=serialize_files,
    shell:
        RUN_STEP


rule train_story_networks:
    input:
        token_ids=f"{STORY.directory}/text/numbers.npz",
    output:
        states=f"{STORY.directory}/networks/{{seed_index}}.npz",
        networks=f"{STORY.directory}/networks/{{seed_index}}.tsv",
    log:
        f"{RESULTS}/logs/train_story_networks/{{seed_index}}.log",
    wildcard_constraints:
        seed_index=r"\d+",
    conda:
        "../../envs/torch.yaml"
    resources:
        **get_resources(cfg, "recordings"),
    params:
        settings=serialize_step(
            "studies.story.training.TrainStoryNetworks",
            seed=cfg.seed,
            seed_index=lambda w: int(w.seed_index),
            network=cfg.story.network,
            window=cfg.story.window,
            windows=sorted({cfg.story.window, *cfg.story.windows}),
            store=f"{RESULTS}/store",
        ),
        files=serialize_files,
    shell:
        RUN_STEP


rule extract_pretrained_states:
    input:
        words=f"{STORY.directory}/words.tsv",
        also=track_user_files(lambda w: get_language_model_input(cfg.story.language_model)),
    output:
        states=f"{STORY.directory}/pretrained.npz",
    log:
        f"{RESULTS}/logs/extract_pretrained_states.log",
    conda:
        "../../envs/torch.yaml"
    threads: 4
    resources:
        **get_resources(cfg, "measuring"),
    params:
        settings=serialize_step(
            "studies.story.training.ExtractPretrainedStates",
            name=cfg.story.language_model,
            window=cfg.story.window,
            size=cfg.story.network.size,
            device=cfg.training.device,
        ),
        files=serialize_files,
    shell:
        RUN_STEP


rule score_story:
    input:
        also=track_user_files(STORY.files.volumes),
        pretrained=[f"{STORY.directory}/pretrained.npz"] if cfg.story.language_model else [],
        words=f"{STORY.directory}/words.tsv",
        states=expand(
            f"{STORY.directory}/networks/{{seed_index}}.npz", seed_index=range(cfg.story.seeds)
        ),
    output:
        **STORY_SCORE_FILES,
        **({} if STORY.files.kind == "regions" else {"maps": directory(f"{STORY.directory}/maps")}),
    log:
        f"{RESULTS}/logs/score_story.log",
    conda:
        "../../envs/analysis.yaml"
    resources:
        **get_resources(cfg, "recordings"),
    params:
        settings=serialize_step(
            "studies.story.score.ScoreStory",
            source=STORY.files,
            seed=cfg.seed,
            window=cfg.story.window,
            mapping=cfg.story.mapping,
        ),
        files=serialize_files,
    shell:
        RUN_STEP


rule summarise_story:
    input:
        **STORY_SCORE_FILES,
        metadata=f"{STORY.directory}/text/facts.json",
        networks=expand(
            f"{STORY.directory}/networks/{{seed_index}}.tsv", seed_index=range(cfg.story.seeds)
        ),
    output:
        **get_summary_outputs(STORY),
        group=f"{STORY.directory}/group.tsv",
        group_regions=f"{STORY.directory}/group_regions.tsv",
    log:
        f"{RESULTS}/logs/summarise_story.log",
    conda:
        "../../envs/analysis.yaml"
    params:
        settings=serialize_step(
            "studies.story.summarise.SummariseStory",
            story=cfg.story,
            dataset=STORY.files.dataset,
            data=STORY.files.data,
            credits=STORY.credits,
            alpha=cfg.statistics.alpha,
            tiny=plan.tiny,
        ),
        files=serialize_files,
    shell:
        RUN_STEP


rule draw_story_scores:
    input:
        group=f"{STORY.directory}/group.tsv",
        regions=f"{STORY.directory}/group_regions.tsv",
        controls=STORY_SCORE_FILES["controls"],
    output:
        **plan.figure_files("story_scores"),
    log:
        f"{RESULTS}/logs/draw_story_scores.log",
    conda:
        "../../envs/analysis.yaml"
    params:
        settings=serialize_step(
            "studies.story.figures.scores.DrawStoryScores",
            story=cfg.story,
            data=STORY.files.data,
            style=plan.style,
        ),
        files=serialize_files,
    shell:
        RUN_STEP


rule draw_story_maps:
    input:
        maps=f"{STORY.directory}/maps",
        regions=STORY_SCORE_FILES["regions"],
    output:
        **plan.figure_files("story_maps"),
    log:
        f"{RESULTS}/logs/draw_story_maps.log",
    conda:
        "../../envs/analysis.yaml"
    params:
        settings=serialize_step(
            "studies.story.figures.maps.DrawStoryMaps",
            participant=cfg.story.shown,
            oriented=STORY.files.kind == "nifti",
            data=STORY.files.data,
            style=plan.style,
        ),
        files=serialize_files,
    shell:
        RUN_STEP
