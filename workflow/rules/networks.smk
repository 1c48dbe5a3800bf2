# Run the trained models and the external networks on the stimuli.
EXTERNAL_NETWORKS = [name for name in NETWORKS if name not in CHECKPOINTS]
TEMPORAL_MODELS = [name for name, model in MODELS.items() if model.to_feedforward() != model]
# The authors' bitmaps are placed on the canvas, as in the paper.
HAS_USER_IMAGES = bool(plan.stimuli.pictures) and not cfg.release.recordings
NETWORK_IMAGES = f"{RESULTS}/stimuli/images/{'originals' if HAS_USER_IMAGES else 'full'}.npz"


localrules:
    fetch_network,
    fetch_hub_network,


rule fetch_network:
    output:
        weights=f"{RESULTS}/networks/{{source}}.pt",
    log:
        f"{RESULTS}/logs/fetch_network/{{source}}.log",
    priority: PRIORITY_ABOVE_TRAINING
    conda:
        "../../envs/torch.yaml"
    params:
        settings=serialize_step(
            "networks.steps.FetchNetwork",
            source=lambda w: w.source,
            cache_path=lambda w: cfg.data_dir / "networks" / f"{w.source}.pt",
            content_hash=lambda w: hash_contents([cfg.data_dir / "networks" / f"{w.source}.pt"]),
        ),
        files=serialize_files,
    shell:
        RUN_STEP


rule fetch_hub_network:
    output:
        metadata=f"{RESULTS}/networks/huggingface/{{name}}.json",
    log:
        f"{RESULTS}/logs/fetch_hub_network/{{name}}.log",
    priority: PRIORITY_ABOVE_TRAINING
    conda:
        "../../envs/torch.yaml"
    params:
        settings=serialize_step("models.steps.FetchHubModel", name=lambda w: w.name),
        files=serialize_files,
    shell:
        RUN_STEP


rule list_network_images:
    input:
        also=track_user_files(RENDERING_INPUTS),
    output:
        images=f"{RESULTS}/stimuli/images/originals.npz",
    log:
        f"{RESULTS}/logs/list_network_images.log",
    conda:
        "../../envs/torch.yaml"
    params:
        settings=serialize_step(
            "networks.steps.ListNetworkImages",
            source=SOURCE,
            canvas=VIEWS["full"],
            rendering=get_rendering_config(cfg),
            seed=cfg.seed,
        ),
        files=serialize_files,
    shell:
        RUN_STEP


rule measure_activity:
    input:
        unpack(get_network_inputs),
        stimuli=STIMULI,
    output:
        activity=f"{RESULTS}/models/{{model}}/activity.tsv",
        layers=f"{RESULTS}/models/{{model}}/layers.tsv",
        reading=f"{RESULTS}/models/{{model}}/reading.tsv",
    log:
        f"{RESULTS}/logs/measure_activity/{{model}}.log",
    wildcard_constraints:
        model=build_name_pattern([*MODELS, *CHECKPOINTS]),
    conda:
        "../../envs/torch.yaml"
    threads: cfg.training.threads
    resources:
        **get_resources(cfg, "measuring"),
    params:
        settings=serialize_step(
            "networks.steps.MeasureActivity",
            word_conditions=sorted(
                {*plan.stimuli.design.word_conditions} - {*cfg.stimuli.noisy_conditions}
            ),
            inference=lambda w: get_inference_config(w.model),
            device=cfg.training.device,
        ),
        files=serialize_files,
    shell:
        RUN_STEP


use rule measure_activity as measure_steps with:
    output:
        steps=f"{RESULTS}/models/{{model}}/steps.tsv",
    log:
        f"{RESULTS}/logs/measure_steps/{{model}}.log",
    params:
        settings=serialize_step(
            "networks.steps.MeasureSteps",
            inference=lambda w: replace(get_inference_config(w.model), each_step=True),
            device=cfg.training.device,
        ),
        files=serialize_files,


rule measure_kernels:
    input:
        unpack(get_network_inputs),
    output:
        kernels=f"{RESULTS}/models/{{model}}/kernels.npz",
    log:
        f"{RESULTS}/logs/measure_kernels/{{model}}.log",
    wildcard_constraints:
        model=build_name_pattern([*MODELS, *NETWORKS]),
    conda:
        "../../envs/torch.yaml"
    threads: cfg.training.threads
    resources:
        **get_resources(cfg, "measuring"),
    params:
        settings=serialize_step(
            "networks.steps.MeasureKernels",
            network=lambda w: NETWORKS.get(w.model),
            inference=lambda w: get_inference_config(w.model),
            max_features=cfg.activity.max_features,
            device=cfg.training.device,
        ),
        files=serialize_files,
    shell:
        RUN_STEP


if EXTERNAL_NETWORKS:

    rule measure_network:
        input:
            unpack(get_network_inputs),
            stimuli=STIMULI,
        output:
            activity=f"{RESULTS}/models/{{model}}/activity.tsv",
            metrics=f"{RESULTS}/models/{{model}}/metrics.json",
        log:
            f"{RESULTS}/logs/measure_network/{{model}}.log",
        wildcard_constraints:
            model=build_name_pattern(EXTERNAL_NETWORKS),
        conda:
            "../../envs/torch.yaml"
        threads: 4
        resources:
            **get_resources(cfg, "measuring"),
        params:
            settings=serialize_step(
                "networks.steps.MeasureNetwork",
                name=lambda w: w.model,
                network=lambda w: NETWORKS[w.model],
                inference=lambda w: get_inference_config(w.model),
                device=cfg.training.device,
            ),
            files=serialize_files,
        shell:
            RUN_STEP
