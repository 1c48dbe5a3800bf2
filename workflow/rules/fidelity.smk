# Ablations of the final model: which ingredient gives which stage.
FIDELITY = STUDIES["fidelity"]


use rule pretrain_network as pretrain_ablation with:
    output:
        model=f"{FIDELITY.directory}/pretraining/{{run}}.pt",
    log:
        f"{RESULTS}/logs/pretrain_ablation/{{run}}.log",
    params:
        settings=serialize_step(
            "training.steps.PretrainNetwork",
            name=lambda w: f"pretraining of {w.run}",
            setup=lambda w: FIDELITY.runs[w.run].pretraining,
            **get_runtime_options(cfg),
        ),
        files=serialize_files,


use rule train_model as train_ablation with:
    input:
        **WORD_FILES,
        start=lambda w: FIDELITY.get_pretrained_files(w.run),
    output:
        model=f"{FIDELITY.directory}/models/{{run}}/model.pt",
        metrics=f"{FIDELITY.directory}/models/{{run}}/metrics.json",
    log:
        f"{RESULTS}/logs/train_ablation/{{run}}.log",
    priority: lambda w: 1 + FIDELITY.runs[w.run].setup.images
    params:
        settings=serialize_step(
            "training.steps.TrainModel",
            name=lambda w: w.run,
            setup=lambda w: FIDELITY.runs[w.run].setup,
            **get_runtime_options(cfg),
        ),
        files=serialize_files,


use rule draw_stimuli as render_ablation_stimuli with:
    output:
        images=f"{FIDELITY.directory}/images/{{run}}.npz",
    log:
        f"{RESULTS}/logs/render_ablation_stimuli/{{run}}.log",
    params:
        settings=serialize_step(
            "stimuli.steps.DrawStimuli",
            canvas=lambda w: FIDELITY.runs[w.run].rendering["canvas"],
            look=lambda w: FIDELITY.runs[w.run].rendering["look"],
            symbols=lambda w: FIDELITY.runs[w.run].symbols,
            source=None,
            seed=cfg.seed,
        ),
        files=serialize_files,


use rule measure_activity as measure_ablation with:
    input:
        model=lambda w: f"{FIDELITY.get_model_directory(w.run)}/model.pt",
        stimuli=STIMULI,
        images=lambda w: FIDELITY.get_images_file(w.run),
    output:
        **{
            name: f"{FIDELITY.directory}/runs/{{run}}/{name}.tsv"
            for name in ("activity", "layers", "reading")
        },
    log:
        f"{RESULTS}/logs/measure_ablation/{{run}}.log",
    params:
        settings=serialize_step(
            "networks.steps.MeasureActivity",
            inference=lambda w: replace(
                get_inference_config(), batch_norm=FIDELITY.runs[w.run].config.activity.batch_norm
            ),
            device=cfg.training.device,
        ),
        files=serialize_files,


rule summarise_fidelity:
    input:
        unpack(get_fidelity_inputs),
    output:
        **{name: f"{FIDELITY.directory}/{name}.tsv" for name in ("summary", "claims", "profiles")},
        about=f"{FIDELITY.directory}/about.json",
    log:
        f"{RESULTS}/logs/summarise_fidelity.log",
    conda:
        "../../envs/analysis.yaml"
    params:
        settings=serialize_step(
            "studies.fidelity.summarise.SummariseFidelity",
            runs=lambda w: [
                (run.row, run.label, run.model.shuffle) for run in FIDELITY.runs.values()
            ],
            statistics=cfg.statistics,
            tiny=plan.tiny,
        ),
        files=serialize_files,
    shell:
        RUN_STEP


rule draw_fidelity:
    input:
        profiles=f"{FIDELITY.directory}/profiles.tsv",
    output:
        **plan.figure_files("fidelity"),
    log:
        f"{RESULTS}/logs/draw_fidelity.log",
    conda:
        "../../envs/analysis.yaml"
    params:
        settings=serialize_step("studies.fidelity.figure.DrawFidelity", style=plan.style),
        files=serialize_files,
    shell:
        RUN_STEP
