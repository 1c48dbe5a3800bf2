rule collect_photographs:
    output:
        pictures=f"{RESULTS}/pretraining/pictures.npy",
    log:
        f"{RESULTS}/logs/collect_photographs.log",
    conda:
        "../../envs/analysis.yaml"
    params:
        settings=serialize_step("training.photographs.CollectPhotographs"),
        files=serialize_files,
    shell:
        RUN_STEP


rule pretrain_network:
    input:
        pictures=f"{RESULTS}/pretraining/pictures.npy",
    output:
        model=f"{RESULTS}/pretraining/pictures{{start}}.pt",
    log:
        f"{RESULTS}/logs/pretrain_network{{start}}.log",
    wildcard_constraints:
        start=r"(-\d+)?",
    priority: 1
    conda:
        "../../envs/torch.yaml"
    threads: cfg.training.threads
    resources:
        **get_resources(cfg, "training"),
    params:
        settings=serialize_step(
            "training.steps.PretrainNetwork",
            name="pretraining",
            setup=lambda w: build_pretraining_config(cfg, int(w.start[1:] or 0)),
            **get_runtime_options(cfg),
        ),
        files=serialize_files,
    shell:
        RUN_STEP


rule import_imagenet:
    input:
        weights=track_user_files(cfg.training.pretraining.weights or IMAGENET_WEIGHTS),
    output:
        model=f"{RESULTS}/pretraining/imagenet.pt",
    log:
        f"{RESULTS}/logs/import_imagenet.log",
    conda:
        "../../envs/torch.yaml"
    params:
        settings=serialize_step("training.steps.ImportImagenet"),
        files=serialize_files,
    shell:
        RUN_STEP


rule train_model:
    input:
        unpack(lambda w: WORD_FILES if MODELS[w.model].reads else {}),
        start=lambda w: get_pretrained_file(cfg, MODELS[w.model]),
        also=lambda w: get_model_files(as_list(plan.registry.backbones.get(w.model)), "model.pt"),
    output:
        model=f"{RESULTS}/models/{{model}}/model.pt",
        metrics=f"{RESULTS}/models/{{model}}/metrics.json",
    log:
        f"{RESULTS}/logs/train_model/{{model}}.log",
    wildcard_constraints:
        model=build_name_pattern(MODELS),
    # The longest go first, so that no core idles at the end.
    priority: lambda w: 1 + build_training_config(cfg, MODELS[w.model]).images
    conda:
        "../../envs/torch.yaml"
    threads: cfg.training.threads
    resources:
        **get_resources(cfg, "training"),
    params:
        settings=serialize_step(
            "training.steps.TrainModel",
            name=lambda w: w.model,
            setup=lambda w: build_training_config(cfg, MODELS[w.model]),
            trained_on=lambda w: hash_training_inputs(cfg, MODELS[w.model]),
            **get_runtime_options(cfg),
        ),
        files=serialize_files,
    shell:
        RUN_TRAINING


rule render_examples:
    input:
        **WORD_FILES,
    output:
        examples=f"{RESULTS}/training/examples.npz",
    log:
        f"{RESULTS}/logs/render_examples.log",
    conda:
        "../../envs/torch.yaml"
    params:
        settings=serialize_step(
            "training.steps.RenderExamples", setup=build_training_config(cfg, REFERENCE_MODEL)
        ),
        files=serialize_files,
    shell:
        RUN_STEP
