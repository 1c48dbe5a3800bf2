# Columns, tables, features and language models, with the same outputs as a network.
LANGUAGE_MODELS = [name for name, config in PREDICTORS.items() if config.language_model]
PREDICTOR_OUTPUTS = {
    "activity": f"{RESULTS}/models/{{model}}/activity.tsv",
    "metrics": f"{RESULTS}/models/{{model}}/metrics.json",
    "patterns": f"{RESULTS}/models/{{model}}/patterns.npz",
}
PREDICTOR_SETTINGS = {
    "name": lambda w: w.model,
    "predictor": lambda w: PREDICTORS[w.model],
    "source": SOURCE,
}


localrules:
    fetch_language_model,


rule read_predictor:
    input:
        stimuli=STIMULI,
        also=track_user_files(lambda w: STIMULUS_TABLE + as_list(PREDICTORS[w.model].file)),
    output:
        **PREDICTOR_OUTPUTS,
    log:
        f"{RESULTS}/logs/read_predictor/{{model}}.log",
    wildcard_constraints:
        model=build_name_pattern(PREDICTORS.keys() - LANGUAGE_MODELS),
    conda:
        "../../envs/analysis.yaml"
    params:
        settings=serialize_step("predictors.steps.ReadPredictor", **PREDICTOR_SETTINGS),
        files=serialize_files,
    shell:
        RUN_STEP


rule fetch_language_model:
    output:
        metadata=f"{RESULTS}/networks/language/{{name}}.json",
    log:
        f"{RESULTS}/logs/fetch_language_model/{{name}}.log",
    priority: PRIORITY_ABOVE_TRAINING
    conda:
        "../../envs/torch.yaml"
    params:
        settings=serialize_step("models.steps.FetchHubModel", name=lambda w: w.name),
        files=serialize_files,
    shell:
        RUN_STEP


rule measure_language_model:
    input:
        stimuli=STIMULI,
        also=track_user_files(
            lambda w: [
                *STIMULUS_TABLE,
                *get_language_model_input(PREDICTORS[w.model].language_model),
            ]
        ),
    output:
        **PREDICTOR_OUTPUTS,
    log:
        f"{RESULTS}/logs/measure_language_model/{{model}}.log",
    wildcard_constraints:
        model=build_name_pattern(LANGUAGE_MODELS),
    conda:
        "../../envs/torch.yaml"
    threads: cfg.training.threads
    resources:
        **get_resources(cfg, "measuring"),
    params:
        settings=serialize_step(
            "models.steps.MeasureLanguageModel", device=cfg.training.device, **PREDICTOR_SETTINGS
        ),
        files=serialize_files,
    shell:
        RUN_STEP


rule make_predictor_kernels:
    input:
        patterns=PREDICTOR_OUTPUTS["patterns"],
    output:
        kernels=f"{RESULTS}/models/{{model}}/kernels.npz",
    log:
        f"{RESULTS}/logs/make_predictor_kernels/{{model}}.log",
    wildcard_constraints:
        model=build_name_pattern(PREDICTORS),
    conda:
        "../../envs/analysis.yaml"
    params:
        settings=serialize_step("predictors.steps.MakePredictorKernels"),
        files=serialize_files,
    shell:
        RUN_STEP
