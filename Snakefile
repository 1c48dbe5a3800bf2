# Does a neural network behave like the brain? `snakemake --cores N` makes every figure.

from snakemake.utils import min_version

from brainlike.registry import make_plan_or_exit
from brainlike.planning.environment import finalize_workflow
from brainlike.planning.environment import start_workflow

min_version("9.27")

user_settings, prefix = start_workflow(workflow, config)
shell.prefix(prefix)
plan = make_plan_or_exit(user_settings)
cfg = plan.config
RESULTS = cfg.results


onsuccess:
    finalize_workflow(workflow, RESULTS)


include: "workflow/rules/common.smk"
include: "workflow/rules/downloads.smk"
include: "workflow/rules/stimuli.smk"
include: "workflow/rules/training.smk"
include: "workflow/rules/networks.smk"
include: "workflow/rules/predictors.smk"
include: "workflow/rules/probes.smk"
include: "workflow/rules/recordings.smk"
include: "workflow/rules/release.smk"
include: "workflow/rules/fits.smk"
include: "workflow/rules/statistics.smk"
include: "workflow/rules/preflight.smk"
include: "workflow/rules/report.smk"
include: "workflow/rules/reading.smk"


for study in plan.studies:

    include: f"workflow/rules/{study}.smk"


# Every figure of the reading study, its claims and its report.
rule all:
    default_target: True
    input:
        [get_figure_outputs(name) for name in FIGURES.names],
        f"{RESULTS}/report.html",
    localrule: True
