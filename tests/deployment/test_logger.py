from types import SimpleNamespace

import pytest

from snakemake_logger_plugin_brainlike import LogHandler, describe_failure, describe_job

PROGRESS = "10:00:00 final:  40%, loss 1.25, 3.5 min left\n"


def make_job(directory, log, message=None):
    (directory / "job.log").write_text(log)
    return SimpleNamespace(rule_name="train_model", rule_msg=message, log=[directory / "job.log"])


@pytest.mark.parametrize("status", ["TIMEOUT", "OUT_OF_MEMORY"])
def test_failure_shows_slurm_status_even_if_the_log_has_output(tmp_path, status):
    message = f"SLURM-job '7' failed, SLURM status is: '{status}'. For further error details see"
    failure = describe_failure(make_job(tmp_path, PROGRESS, message))
    assert failure.startswith(f"train_model failed. Slurm reports {status}.")


@pytest.mark.parametrize(
    ("log", "slurm_log", "expected"),
    [
        (
            "KeyError: 'x'\n",
            "srun: error: task 0: Exited with exit code 1",
            "FAILED. KeyError: 'x'",
        ),
        ("This step stopped:\nrow 3: no text\n", "Error in rule", "FAILED. row 3: no text"),
        ("", "Detected 1 oom_kill event\nExiting", "OUT_OF_MEMORY. Exiting"),
    ],
)
def test_slurm_log_adds_to_the_step_error(tmp_path, log, slurm_log, expected):
    job = make_job(tmp_path, log, "SLURM-job '7' failed, SLURM status is: 'FAILED'.")
    job.log.append(tmp_path / "7.log")
    job.log[1].write_text(slurm_log)
    assert describe_failure(job) == f"train_model failed. Slurm reports {expected}"


def test_local_failure_shows_the_input_error(tmp_path):
    job = make_job(tmp_path, "This step stopped:\nstimuli.csv, row 3: no text\n")
    assert describe_failure(job) == "train_model failed. stimuli.csv, row 3: no text"


def test_only_a_measured_remaining_time_is_shown(tmp_path):
    training = describe_job(make_job(tmp_path, PROGRESS), 90)
    assert training == "final is 40% trained (about 3.5 min left)"
    assert describe_job(make_job(tmp_path, ""), 720) == "train_model (12.0 min so far)"


def test_cpu_fallback_is_reported_once(tmp_path, capsys):
    common = SimpleNamespace(dryrun=False, verbose=True, stdout=True)
    handler = LogHandler(common_settings=common, settings=None)
    message = "PyTorch cannot compute on GPU 0 (driver too old). This job runs on the CPU."
    handler._running[1] = 0, make_job(tmp_path, f"{message}\n{PROGRESS}")
    handler._report_cpu_fallback()
    handler._report_cpu_fallback()
    assert capsys.readouterr().out == f"train_model: {message}\n"
