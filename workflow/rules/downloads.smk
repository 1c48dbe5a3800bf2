# Files in `data_dir` are never outputs, as Snakemake removes those before a rerun.
from brainlike.planning.downloads import describe_entry
from brainlike.planning.downloads import build_entry_pattern
from brainlike.planning.downloads import get_download_path

IMAGENET_WEIGHTS = get_download_path(cfg, "imagenet", "vgg11_bn-6002323d.pth")


localrules:
    fetch_file,
    fetch_directory,


rule fetch_file:
    output:
        link=f"{RESULTS}/downloads/{{entry}}",
    log:
        f"{RESULTS}/logs/fetch_file/{{entry}}.log",
    wildcard_constraints:
        entry=build_entry_pattern(cfg, directories=False),
    # Fail on missing data before any training starts.
    priority: PRIORITY_ABOVE_TRAINING
    conda:
        "../../envs/analysis.yaml"
    params:
        settings=serialize_step(
            "core.downloads.steps.FetchFile", entry=lambda w: describe_entry(cfg, w.entry)
        ),
        files=serialize_files,
    shell:
        RUN_STEP


rule fetch_directory:
    output:
        links=directory(f"{RESULTS}/downloads/{{entry}}"),
    log:
        f"{RESULTS}/logs/fetch_directory/{{entry}}.log",
    wildcard_constraints:
        entry=build_entry_pattern(cfg, directories=True),
    priority: PRIORITY_ABOVE_TRAINING
    conda:
        "../../envs/analysis.yaml"
    params:
        settings=serialize_step(
            "core.downloads.steps.FetchDirectory", entry=lambda w: describe_entry(cfg, w.entry)
        ),
        files=serialize_files,
    shell:
        RUN_STEP
