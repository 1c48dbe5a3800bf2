"""Train a reader in a data set's language."""

from dataclasses import replace

from brainlike.training.steps import TrainModel


class TrainForPeople(TrainModel):
    """Increases `vocabulary` if it is smaller than the number of words in the data sets."""

    def run(self) -> None:
        word_count = len(self.words.read_text("utf-8").splitlines()) if self.words else 0
        model = replace(self.setup.model, vocabulary=max(word_count, self.setup.model.vocabulary))
        TrainModel.run(replace(self, setup=replace(self.setup, model=model)))
