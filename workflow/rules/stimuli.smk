from brainlike.networks.settings import VISIBLE_FRACTION
from brainlike.planning.stimuli import get_rendering_config
from brainlike.planning.stimuli import get_lexicon_config

# External models get 224 x 224 pixels, zoomed out if necessary to show the whole canvas: `full`
# within a library's centre crop, and `paper` for the authors' model, which crops nothing.
VIEWS = {"canvas": cfg.canvas} | {
    view: replace(
        cfg.canvas,
        width=224,
        height=224,
        zoom=min(1, side * cfg.canvas.zoom / max(cfg.canvas.width, cfg.canvas.height)),
    )
    for view, side in {"full": round(224 * VISIBLE_FRACTION), "paper": 224}.items()
}
LEXICON_SETTINGS = {
    "language": cfg.language,
    "config": get_lexicon_config(cfg),
    "source": SOURCE,
    "word_conditions": sorted(plan.stimuli.design.word_conditions),
}
WORD_TABLES = as_list(LEXICON_SETTINGS["config"].table) + STIMULUS_TABLE
RENDERING_INPUTS = [
    *plan.stimuli.pictures,
    *STIMULUS_TABLE,
    *(as_list(cfg.stimuli.font) or cfg.lexicon.fonts),
]


rule build_lexicon:
    input:
        also=track_user_files(WORD_TABLES),
    output:
        lexicon=LEXICON,
        dropped=f"{RESULTS}/stimuli/dropped_words.tsv",
    log:
        f"{RESULTS}/logs/build_lexicon.log",
    conda:
        "../../envs/analysis.yaml"
    params:
        settings=serialize_step("stimuli.steps.BuildLexicon", **LEXICON_SETTINGS),
        files=serialize_files,
    shell:
        RUN_STEP


rule collect_fonts:
    input:
        lexicon=LEXICON,
        custom_fonts=track_user_files(cfg.lexicon.fonts),
    output:
        fonts=directory(FONTS),
    log:
        f"{RESULTS}/logs/collect_fonts.log",
    conda:
        "../../envs/analysis.yaml"
    params:
        settings=serialize_step("stimuli.steps.CollectFonts"),
        files=serialize_files,
    shell:
        RUN_STEP


rule list_stimuli:
    input:
        lexicon=[] if SOURCE else LEXICON,
        also=track_user_files(STIMULUS_TABLE or WORD_TABLES),
    output:
        stimuli=STIMULI,
        words=f"{RESULTS}/stimuli/experiment_words.txt",
        untaught=f"{RESULTS}/stimuli/untaught_texts.txt",
    log:
        f"{RESULTS}/logs/list_stimuli.log",
    conda:
        "../../envs/analysis.yaml"
    params:
        settings=serialize_step(
            "stimuli.steps.ListStimuli",
            **LEXICON_SETTINGS,
            canvas=cfg.canvas,
            look=get_rendering_config(cfg),
            per_condition=cfg.stimuli.per_condition,
            lengths=cfg.stimuli.lengths,
            seed=cfg.seed,
        ),
        files=serialize_files,
    shell:
        RUN_STEP


rule describe_design:
    input:
        groups=f"{RESULTS}/stimuli/groups.json",
        also=track_user_files([*plan.stimuli.pictures, *STIMULUS_TABLE]),
    output:
        design=DESIGN,
    log:
        f"{RESULTS}/logs/describe_design.log",
    conda:
        "../../envs/analysis.yaml"
    params:
        settings=serialize_step(
            "stimuli.steps.DescribeDesign",
            design=plan.stimuli.design,
            source=SOURCE,
            look=get_rendering_config(cfg),
        ),
        files=serialize_files,
    shell:
        RUN_STEP


rule draw_stimuli:
    input:
        stimuli=STIMULI,
        also=track_user_files(RENDERING_INPUTS),
    output:
        images=f"{RESULTS}/stimuli/images/{{view}}.npz",
    log:
        f"{RESULTS}/logs/draw_stimuli/{{view}}.log",
    wildcard_constraints:
        view="|".join(VIEWS),
    conda:
        "../../envs/analysis.yaml"
    params:
        settings=serialize_step(
            "stimuli.steps.DrawStimuli",
            canvas=lambda wildcards: VIEWS[wildcards.view],
            source=SOURCE,
            look=get_rendering_config(cfg),
            seed=cfg.seed,
        ),
        files=serialize_files,
    shell:
        RUN_STEP


rule draw_preview:
    input:
        stimuli=STIMULI,
        design=DESIGN,
        images=CANVAS_IMAGES,
        also=track_user_files(UNRENDERED_IMAGES),
        amplitudes=get_recording_files("amplitudes.tsv", RECORDED.has_participants),
    output:
        **plan.figure_files("preview"),
    log:
        f"{RESULTS}/logs/draw_preview.log",
    conda:
        "../../envs/analysis.yaml"
    params:
        settings=serialize_step(
            "figures.preview.DrawPreview",
            source=SOURCE,
            has_reader=HAS_READER,
            data=RECORDED.data,
            style=plan.style,
        ),
        files=serialize_files,
    shell:
        RUN_STEP


rule preview:
    input:
        figure=get_figure_files(["preview"]),
        dropped=[f"{RESULTS}/stimuli/dropped_words.tsv"] if HAS_READER else [],
    localrule: True
