"""Model rankings, paired differences, time maps and the robustness of verdicts."""
