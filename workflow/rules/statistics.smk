# The groups of stimuli that every test treats as sampled, and the regression.
from brainlike.planning.statistics import select_regressors

REGRESSORS = select_regressors(PREDICTORS)
PREDICTOR_FILES = [predictor.file for predictor in PREDICTORS.values() if predictor.file]


rule list_groups:
    input:
        also=track_user_files([*STIMULUS_TABLE, *PREDICTOR_FILES]),
    output:
        groups=f"{RESULTS}/stimuli/groups.json",
    log:
        f"{RESULTS}/logs/list_groups.log",
    conda:
        "../../envs/analysis.yaml"
    params:
        settings=serialize_step(
            "fits.groups.ListGroups",
            source=SOURCE,
            statistics=cfg.statistics,
            predictors=PREDICTORS,
            covariates=cfg.covariates,
        ),
        files=serialize_files,
    shell:
        RUN_STEP


rule fit_regression:
    input:
        **RECORDING_INPUTS,
        stimuli=STIMULI,
        properties=[f"{BASELINES}/properties.tsv"] if cfg.covariates else [],
        patterns=get_model_files(
            [n for n, p in REGRESSORS.items() if p.language_model], "patterns.npz"
        ),
        also=track_user_files([*STIMULUS_TABLE, *PREDICTOR_FILES]),
    output:
        coefficients=f"{RESULTS}/fits/regression.tsv",
        points=f"{RESULTS}/fits/regression_points.tsv",
    log:
        f"{RESULTS}/logs/fit_regression.log",
    conda:
        "../../envs/analysis.yaml"
    params:
        settings=serialize_step(
            "fits.regression.FitRegression",
            statistics=cfg.statistics,
            predictors=REGRESSORS,
            covariates=cfg.covariates,
            source=SOURCE,
        ),
        files=serialize_files,
    shell:
        RUN_STEP


rule draw_regression:
    input:
        coefficients=f"{RESULTS}/fits/regression.tsv",
        points=f"{RESULTS}/fits/regression_points.tsv",
    output:
        **plan.figure_files("regression"),
    log:
        f"{RESULTS}/logs/draw_regression.log",
    conda:
        "../../envs/analysis.yaml"
    params:
        settings=serialize_step(
            "figures.regression.DrawRegression", alpha=cfg.statistics.alpha, style=plan.style
        ),
        files=serialize_files,
    shell:
        RUN_STEP
