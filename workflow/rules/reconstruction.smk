from brainlike.studies.reconstruction.settings import MontageConfig, MotionEnergyConfig

RECONSTRUCTION = STUDIES["reconstruction"]


localrules:
    simulate_decoding_examples,
    summarise_reconstruction,


rule simulate_decoding_examples:
    output:
        **RECONSTRUCTION.simulated_files,
    log:
        f"{RESULTS}/logs/simulate_decoding_examples.log",
    conda:
        "../../envs/analysis.yaml"
    params:
        settings=serialize_step(
            "studies.reconstruction.simulate.SimulateDecodingExamples", seed=cfg.seed
        ),
        files=serialize_files,
    shell:
        RUN_STEP


for decoded_part in ("spikes", "population", "images"):

    rule:
        name:
            f"decode_{decoded_part}"
        input:
            also=track_user_files(RECONSTRUCTION.list_part_files(decoded_part)),
        output:
            findings=f"{RECONSTRUCTION.directory}/{decoded_part}/findings.json",
            arrays=f"{RECONSTRUCTION.directory}/{decoded_part}/arrays.npz",
        log:
            f"{RESULTS}/logs/decode_{decoded_part}.log",
        conda:
            "../../envs/analysis.yaml"
        resources:
            **get_resources(cfg, "recordings"),
        params:
            settings=serialize_step(
                f"studies.reconstruction.{decoded_part}.Decode{decoded_part.title()}",
                **RECONSTRUCTION.get_step_settings(decoded_part),
            ),
            files=serialize_files,
        shell:
            RUN_STEP


rule build_example_movies:
    input:
        footage=RECONSTRUCTION.footage,
    output:
        **RECONSTRUCTION.montage_files,
    log:
        f"{RESULTS}/logs/build_example_movies.log",
    conda:
        "../../envs/analysis.yaml"
    resources:
        **get_resources(cfg, "recordings"),
    params:
        settings=serialize_step(
            "studies.reconstruction.simulate.BuildExampleMovies",
            seed=cfg.seed,
            part=select_fields(MontageConfig, cfg.reconstruction.movies),
        ),
        files=serialize_files,
    shell:
        RUN_STEP


rule measure_motion_energy:
    input:
        video=track_user_files(lambda w: RECONSTRUCTION.videos[w.video]),
    output:
        energy=f"{RECONSTRUCTION.directory}/motion/{{video}}.npy",
    log:
        f"{RESULTS}/logs/measure_motion_energy/{{video}}.log",
    conda:
        "../../envs/analysis.yaml"
    resources:
        **get_resources(cfg, "recordings"),
    params:
        settings=serialize_step(
            "studies.reconstruction.motion_energy.MeasureMotionEnergy",
            part=select_fields(MotionEnergyConfig, cfg.reconstruction.movies),
        ),
        files=serialize_files,
    shell:
        RUN_STEP


rule decode_movies:
    input:
        also=track_user_files(RECONSTRUCTION.list_part_files("movies")),
        energy=[f"{RECONSTRUCTION.directory}/motion/{video}.npy" for video in RECONSTRUCTION.videos],
    output:
        findings=f"{RECONSTRUCTION.directory}/movies/findings.json",
        arrays=f"{RECONSTRUCTION.directory}/movies/arrays.npz",
        video=f"{RECONSTRUCTION.directory}/movies/side_by_side.mp4",
    log:
        f"{RESULTS}/logs/decode_movies.log",
    conda:
        "../../envs/analysis.yaml"
    resources:
        **get_resources(cfg, "recordings"),
    params:
        settings=serialize_step(
            "studies.reconstruction.movies.DecodeMovies",
            **RECONSTRUCTION.get_step_settings("movies"),
        ),
        files=serialize_files,
    shell:
        RUN_STEP


rule draw_reconstruction:
    input:
        findings=f"{RECONSTRUCTION.directory}/{{part}}/findings.json",
        arrays=f"{RECONSTRUCTION.directory}/{{part}}/arrays.npz",
    output:
        **plan.figure_files("reconstruction_{part}"),
    log:
        f"{RESULTS}/logs/draw_reconstruction/{{part}}.log",
    wildcard_constraints:
        part="spikes|population|images|movies",
    conda:
        "../../envs/analysis.yaml"
    params:
        settings=serialize_step(
            "studies.reconstruction.figures.DrawReconstruction", style=plan.style
        ),
        files=serialize_files,
    shell:
        RUN_STEP


rule summarise_reconstruction:
    input:
        findings=[
            f"{RECONSTRUCTION.directory}/{part}/findings.json" for part in RECONSTRUCTION.parts
        ],
    output:
        **get_summary_outputs(RECONSTRUCTION),
    log:
        f"{RESULTS}/logs/summarise_reconstruction.log",
    conda:
        "../../envs/analysis.yaml"
    params:
        settings=serialize_step(
            "studies.reconstruction.results.SummariseReconstruction", tiny=plan.tiny
        ),
        files=serialize_files,
    shell:
        RUN_STEP
