from brainlike.core.launch import list_visible_gpus
from brainlike.planning.plan import summarise_plan


localrules:
    check,
    estimate,


rule check:
    """Validate all inputs, as every run does while parsing the workflow, and run no job."""
    message:
        summarise_plan(plan).replace("{", "{{").replace("}", "}}")


rule estimate:
    """Estimate the number of trainings, their duration on this machine and their disk usage."""
    input:
        unpack(lambda w: WORD_FILES if HAS_READER else sys.exit("This study trains no reader.")),
    log:
        f"{RESULTS}/logs/estimate_cost.log",
    conda:
        "../../envs/torch.yaml"
    threads: cfg.training.threads
    params:
        settings=serialize_step(
            "training.cost.EstimateCost",
            setup=build_training_config(cfg, REFERENCE_MODEL),
            targets=lambda wildcards: {
                target: [build_training_config(cfg, MODELS[name]) for name in names]
                for target, names in {
                    "quickstart": sorted(set(NAMED_MODELS.values())),
                    "all": MODELS,
                }.items()
            },
            cores=lambda wildcards: workflow.cores,
            gpus=lambda wildcards: len(list_visible_gpus()),
            device=cfg.training.device,
            compile=cfg.training.compile,
        ),
        files=serialize_files,
    shell:
        RUN_TRAINING
