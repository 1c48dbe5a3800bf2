from brainlike.recordings.settings import Component
from brainlike.planning.recordings import list_epochs_inputs
from brainlike.planning.recordings import get_epochs_access
from brainlike.planning.recordings import get_simulation_directory
from brainlike.planning.recordings import get_measured_components
from brainlike.planning.recordings import get_betas_config
from brainlike.planning.recordings import get_overridden_components
from brainlike.planning.recordings import list_beta_inputs

if RECORDED.data == "simulated":

    rule simulate_cohort:
        input:
            stimuli=STIMULI,
        output:
            cohort=directory(get_simulation_directory(cfg)),
        log:
            f"{RESULTS}/logs/simulate_cohort.log",
        conda:
            "../../envs/analysis.yaml"
        resources:
            **get_resources(cfg, "recordings"),
        params:
            settings=serialize_step(
                "recordings.simulate.SimulateCohort",
                simulation=cfg.recordings.simulation,
                grade=cfg.recordings.sources.grade,
                seed=cfg.seed,
            ),
            files=serialize_files,
        shell:
            RUN_STEP


if RECORDED.has_participants and RECORDED.has_time_courses:

    rule extract_components:
        input:
            also=track_user_files(list_epochs_inputs(cfg, with_components=True)),
        output:
            courses=directory(f"{RECORDINGS}/participant_courses"),
            dipoles=f"{RECORDINGS}/dipoles.tsv",
        log:
            f"{RESULTS}/logs/extract_components.log",
        conda:
            "../../envs/analysis.yaml"
        resources:
            **get_resources(cfg, "recordings"),
        params:
            settings=serialize_step(
                "recordings.components.ExtractComponents",
                where=get_epochs_access(cfg),
                places={
                    name: Component(channels=c.channels, label=c.label, dipoles=c.dipoles)
                    for name, c in get_measured_components(cfg).items()
                },
                data=RECORDED.data,
            ),
            files=serialize_files,
        shell:
            RUN_STEP


if RECORDED.has_participants and RECORDED.has_sources:

    rule estimate_sources:
        input:
            also=track_user_files(list_epochs_inputs(cfg, with_components=False)),
            stimuli=STIMULI,
        output:
            sources=f"{RECORDINGS}/sources.npz",
            participants=directory(f"{RECORDINGS}/participant_sources"),
        log:
            f"{RESULTS}/logs/estimate_sources.log",
        conda:
            "../../envs/analysis.yaml"
        resources:
            **get_resources(cfg, "recordings"),
        params:
            settings=serialize_step(
                "recordings.estimate_sources.EstimateSources",
                where=get_epochs_access(cfg),
                sources=cfg.recordings.sources,
            ),
            files=serialize_files,
        shell:
            RUN_STEP


VOXEL_MODELS = [*PREDICTORS, *NETWORKS, *["final"] * HAS_READER] if cfg.recordings.betas else []

if cfg.recordings.betas:

    rule read_betas:
        input:
            also=track_user_files(list_beta_inputs(cfg)),
            stimuli=STIMULI,
        output:
            voxels=directory(f"{RECORDINGS}/voxels"),
            trials=f"{RECORDINGS}/region_trials.tsv",
        log:
            f"{RESULTS}/logs/read_betas.log",
        conda:
            "../../envs/analysis.yaml"
        resources:
            **get_resources(cfg, "recordings"),
        params:
            settings=serialize_step(
                "recordings.voxels.ReadBetas",
                config=get_betas_config(cfg),
                components=get_overridden_components(cfg),
            ),
            files=serialize_files,
        shell:
            RUN_STEP

    rule score_voxels:
        input:
            patterns=f"{RESULTS}/models/{{model}}/patterns.npz",
            voxels=f"{RECORDINGS}/voxels",
            design=DESIGN,
            covariates=COVARIATES,
        output:
            regions=f"{RESULTS}/models/{{model}}/regions.tsv",
            maps=directory(f"{RESULTS}/models/{{model}}/voxels"),
        log:
            f"{RESULTS}/logs/score_voxels/{{model}}.log",
        conda:
            "../../envs/analysis.yaml"
        threads: cfg.training.threads
        resources:
            **get_resources(cfg, "recordings"),
        params:
            settings=serialize_step(
                "fits.voxels.ScoreVoxels", model=lambda w: w.model, seed=cfg.seed
            ),
            files=serialize_files,
        shell:
            RUN_STEP

    rule draw_voxels:
        input:
            regions=get_model_files(VOXEL_MODELS, "regions.tsv"),
            maps=get_model_files(VOXEL_MODELS, "voxels"),
            voxels=f"{RECORDINGS}/voxels",
        output:
            **plan.figure_files("voxels"),
        log:
            f"{RESULTS}/logs/draw_voxels.log",
        conda:
            "../../envs/analysis.yaml"
        params:
            settings=serialize_step(
                "figures.voxels.DrawVoxels",
                mesh=cfg.recordings.mesh,
                has_covariates=bool(cfg.covariates),
                style=plan.style,
            ),
            files=serialize_files,
        shell:
            RUN_STEP


if RECORDED.has_participants:

    rule summarise_recordings:
        input:
            stimuli=STIMULI,
            table=track_user_files(cfg.recordings.table),
            trials=get_recording_files("region_trials.tsv", cfg.recordings.betas),
            courses=f"{RECORDINGS}/participant_courses" if RECORDED.has_time_courses else [],
        output:
            about=f"{RECORDINGS}/about.json",
            amplitudes=f"{RECORDINGS}/amplitudes.tsv",
            responses=f"{RECORDINGS}/responses.tsv",
            ceilings=f"{RECORDINGS}/ceilings.tsv",
            coverage=f"{RECORDINGS}/coverage.tsv",
            unmatched=f"{RECORDINGS}/unmatched.tsv",
            time_courses=f"{RECORDINGS}/time_courses.tsv" if RECORDED.has_time_courses else [],
        log:
            f"{RESULTS}/logs/summarise_recordings.log",
        conda:
            "../../envs/analysis.yaml"
        params:
            settings=serialize_step(
                "recordings.summarise.SummariseRecordings",
                components=cfg.recordings.components,
                columns=cfg.recordings.columns,
                data=RECORDED.data,
            ),
            files=serialize_files,
        shell:
            RUN_STEP

    rule fit_mixed_models:
        input:
            about=f"{RECORDINGS}/about.json",
            amplitudes=f"{RECORDINGS}/amplitudes.tsv",
            stimuli=STIMULI,
            design=DESIGN,
        output:
            contrasts=f"{RECORDINGS}/contrasts.tsv",
        log:
            f"{RESULTS}/logs/fit_mixed_models.log",
        conda:
            "../../envs/analysis.yaml"
        params:
            settings=serialize_step(
                "recordings.summarise.FitMixedModels", random_items=cfg.statistics.random_items
            ),
            files=serialize_files,
        shell:
            RUN_STEP
