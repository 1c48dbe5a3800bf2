"""The layer means of the authors' earlier model of 2022, which is not the paper's final model."""

import pandas as pd

from brainlike.recordings.published import CONDITIONS

# Mean activity in z, digitised to about 0.03 from a figure of February 2022 in the repository
# wmvanvliet/viswordrec-baseline. That model had a noise class and no unit noise.
AUTHORS_MEANS = pd.DataFrame.from_dict(
    {
        "conv1": (2.00, -0.50, -0.50, -0.50, -0.50),
        "conv2": (2.00, -0.50, -0.48, -0.50, -0.50),
        "conv3": (1.93, -0.55, -0.39, -0.48, -0.52),
        "conv4": (1.52, -0.96, 0.04, -0.27, -0.33),
        "conv5": (1.77, -1.05, -0.11, -0.29, -0.32),
        "fc1": (-0.76, -1.18, 0.71, 0.63, 0.60),
        "fc2": (-1.27, -0.74, 0.66, 0.70, 0.65),
        "output": (-1.52, -0.13, 0.21, 0.69, 0.75),
    },
    orient="index",
    columns=list(CONDITIONS),
)
