# Only what differs from the defaults goes here; brainlike's config/README.md lists every key.
# `--config` and `--configfile` override this file. Paths are relative to this directory.
# After an edit, `snakemake --dry-run` checks the settings and shows what would run.

# tiny (a test of the install), laptop, or paper (needs GPUs)
scale: laptop

# language: fi
# seed: 0

# Your stimuli, with the column id, and any of text, image and condition.
# stimuli:
#   table: stimuli.tsv

# Your recordings, with the columns participant, id, component and amplitude.
# recordings:
#   table: amplitudes.tsv

# The models to compare with your recordings, and what to control for. Nothing is then trained.
# predictors:
#   association: FAS  # a column of your stimuli
#   gpt2: {language_model: openai-community/gpt2}
# networks:
#   resnet: {source: timm/resnet18.a1_in1k, layers: [layer1, layer4]}
# covariates: [length, frequency]

# Train one reader, a network that learns to recognise images of words.
# only: final
