# The authors' release. Each rule names only the files that it reads, so no other is fetched.
from brainlike.planning.downloads import get_imported_table_path
from brainlike.planning.downloads import get_release_path
from brainlike.planning.downloads import get_release_inputs

COMPONENTS = {name: component for name, component in cfg.recordings.components.items() if component}


if cfg.release.recordings:

    rule import_stimuli:
        input:
            **get_release_inputs(cfg, "stimuli", "pictures"),
        output:
            table=get_imported_table_path(cfg, "stimuli"),
        log:
            f"{RESULTS}/logs/import_stimuli.log",
        conda:
            "../../envs/analysis.yaml"
        params:
            settings=serialize_step(
                "release.steps.ImportStimuli", download_directory=get_release_path(cfg, "pictures")
            ),
            files=serialize_files,
        shell:
            RUN_STEP

    rule import_responses:
        input:
            **get_release_inputs(cfg, "stimuli", "activation", "ceilings"),
        output:
            about=f"{RECORDINGS}/about.json",
            responses=f"{RECORDINGS}/responses.tsv",
            ceilings=f"{RECORDINGS}/ceilings.tsv",
        log:
            f"{RESULTS}/logs/import_responses.log",
        priority: PRIORITY_ABOVE_TRAINING
        conda:
            "../../envs/analysis.yaml"
        params:
            settings=serialize_step("release.steps.ImportResponses", components=COMPONENTS),
            files=serialize_files,
        shell:
            RUN_STEP

    rule import_time_courses:
        input:
            **get_release_inputs(cfg, "stimuli", "time_courses"),
        output:
            time_courses=f"{RECORDINGS}/time_courses.tsv",
        log:
            f"{RESULTS}/logs/import_time_courses.log",
        priority: PRIORITY_ABOVE_TRAINING
        conda:
            "../../envs/analysis.yaml"
        params:
            settings=serialize_step("release.steps.ImportTimeCourses", components=list(COMPONENTS)),
            files=serialize_files,
        shell:
            RUN_STEP

    rule import_sources:
        input:
            **get_release_inputs(cfg, "stimuli", "sources"),
        output:
            sources=f"{RECORDINGS}/sources.npz",
        log:
            f"{RESULTS}/logs/import_sources.log",
        priority: PRIORITY_ABOVE_TRAINING
        conda:
            "../../envs/analysis.yaml"
        params:
            settings=serialize_step("release.steps.ImportSources", grid=cfg.recordings.sources),
            files=serialize_files,
        shell:
            RUN_STEP


if cfg.release.lexicon:

    rule import_lexicon:
        input:
            **get_release_inputs(cfg, "lemmas"),
        output:
            table=get_imported_table_path(cfg, "lexicon"),
        log:
            f"{RESULTS}/logs/import_lexicon.log",
        conda:
            "../../envs/analysis.yaml"
        params:
            settings=serialize_step("release.steps.ImportLexicon", size=cfg.lexicon.size),
            files=serialize_files,
        shell:
            RUN_STEP


if cfg.release.fonts:

    ruleorder: import_fonts > collect_fonts

    rule import_fonts:
        input:
            **get_release_inputs(cfg, "fonts"),
            lexicon=LEXICON,
        output:
            fonts=directory(FONTS),
        log:
            f"{RESULTS}/logs/import_fonts.log",
        conda:
            "../../envs/analysis.yaml"
        params:
            settings=serialize_step("release.steps.ImportFonts"),
            files=serialize_files,
        shell:
            RUN_STEP


if CHECKPOINTS:

    rule import_checkpoint:
        input:
            **get_release_inputs(cfg, "checkpoint", "labels"),
        output:
            model=f"{RESULTS}/models/{{model}}/model.pt",
            metrics=f"{RESULTS}/models/{{model}}/metrics.json",
        log:
            f"{RESULTS}/logs/import_checkpoint/{{model}}.log",
        wildcard_constraints:
            model=build_name_pattern(CHECKPOINTS),
        conda:
            "../../envs/torch.yaml"
        threads: 4
        resources:
            **get_resources(cfg, "measuring"),
        params:
            settings=serialize_step(
                "release.checkpoint.ImportCheckpoint",
                name=lambda w: w.model,
                device=cfg.training.device,
            ),
            files=serialize_files,
        shell:
            RUN_STEP
