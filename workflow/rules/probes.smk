# Probe settings, shared by Figure 7 and `compare`.
PROBE_INFERENCE_CONFIG = InferenceConfig(seed=cfg.seed)
PROBE_SETTINGS = {
    "canvas": cfg.canvas,
    "probes": cfg.probes,
    "pixel_noise": cfg.stimuli.pixel_noise,
    "trained_sizes": cfg.training.text.sizes,
    "seed": cfg.seed,
    "device": cfg.training.device,
}
PROBE_WORD_FILES = {name: WORD_FILES[name] for name in ("lexicon", "fonts")}


rule probe_model:
    input:
        **PROBE_WORD_FILES,
        model=f"{RESULTS}/models/{{model}}/model.pt",
    output:
        probes=f"{RESULTS}/models/{{model}}/probes.tsv",
        left_out=f"{RESULTS}/models/{{model}}/probes_left_out.json",
        examples=f"{RESULTS}/models/{{model}}/probe_examples.npz",
    log:
        f"{RESULTS}/logs/probe_model/{{model}}.log",
    conda:
        "../../envs/torch.yaml"
    threads: cfg.training.threads
    resources:
        **get_resources(cfg, "measuring"),
    params:
        settings=serialize_step(
            "probes.measure.ProbeModel", inference=PROBE_INFERENCE_CONFIG, **PROBE_SETTINGS
        ),
        files=serialize_files,
    shell:
        RUN_STEP
