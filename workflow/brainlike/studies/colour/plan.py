"""Input validation and rule parameters for `snakemake colour`."""

import re
from collections.abc import Mapping
from dataclasses import replace

from brainlike.core.errors import collect_errors
from brainlike.locations import PACKAGE
from brainlike.networks.settings import NetworkConfig
from brainlike.planning.config import load_defaults
from brainlike.planning.downloads import get_download_path
from brainlike.planning.networks import check_networks, get_weights_file, list_source_files
from brainlike.planning.plan import Plan, StudyPlan
from brainlike.studies.colour.layout import CONTROL, NO_LABELS_MESSAGE, has_labels, list_images
from brainlike.studies.colour.settings import ColourConfig, Transformation


class ColourPlan(StudyPlan):
    name = "colour"
    source = "After a plan by Imbert and Meng, with the index of Rafegas and Vanrell (2018)."
    titles: Mapping[str, str] = {
        "colour_selectivity": "Colour selectivity by layer",
        "colour_units": "Patches and activation curves of low and high units",
        "colour_transformations": "Brightness and contrast",
        "colour_fine_tuning": "Fine-tuning",
    }
    section: ColourConfig

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        self.title = f"Colour selectivity in {self.section.network}"
        config, directory = self.section, self.section.folder
        self.dataset = f"folder {directory.resolve().name}" if directory else config.dataset
        self.labelled = has_labels(directory) if directory else config.dataset == "tiny_imagenet"
        enabled = {name: change for name, change in config.fine_tuning.conditions.items() if change}
        self.conditions = {CONTROL: Transformation()} | enabled if enabled and self.labelled else {}

    @property
    def network(self) -> NetworkConfig:
        network = (
            self.section.networks.get(self.section.network)
            or self.config.networks[self.section.network]
        )
        assert network
        return replace(
            network, source=re.sub("^PACKAGE(?=/)", lambda _: str(PACKAGE), network.source)
        )

    @property
    def image_source(self) -> str:
        """The image directory, or the zip file that a rule creates."""
        if self.section.dataset == "tiny_imagenet" and not self.section.folder:
            return get_download_path(self.config, "tiny_imagenet", "tiny-imagenet-200.zip")
        return str(self.section.folder or f"{self.directory}/tiles.zip")

    @property
    def data(self) -> list[str]:
        network_files = [
            *get_weights_file(self.config, self.network),
            *list_source_files(self.config, self.network),
        ]
        archives = [] if self.section.folder else [self.image_source]
        return [*network_files, *archives, f"{self.directory}/images.tsv"]

    @property
    def left_out(self) -> dict[str, str]:
        reason = "`colour.fine_tuning.conditions` names no condition."
        reason = reason if self.labelled else NO_LABELS_MESSAGE
        return {} if self.conditions else {"colour_fine_tuning": reason}

    def find_errors(self) -> list[str]:
        errors = self._validate_network()
        if directory := self.section.folder:
            if not directory.is_dir():
                return [*errors, f"colour.folder: there is no directory {directory}."]
            with collect_errors(errors):
                list_images(directory)
        return errors

    def _validate_network(self) -> list[str]:
        name, colour_networks = self.section.network, self.section.networks
        if not (colour_networks.get(name) or self.config.networks.get(name)):
            known = [*colour_networks, *filter(self.config.networks.get, self.config.networks)]
            return [f"colour.network: there is no {name!r}. Use one of {', '.join(known)}."]
        network = self.network
        if network.released or len(network.mean or "RGB") != 3:
            return [f"colour.network: {name} takes grey images only; expected an RGB network."]
        if network.batch_norm != "running":
            return [f"colour.network: {name} needs `batch_norm: running` to stream images."]
        default = load_defaults(self.config.scale)["colour"]["networks"].get(name)
        if name not in colour_networks or (
            default and colour_networks[name] == NetworkConfig(**default)
        ):
            return []  # Already validated, or a default network: avoid importing torch.
        return [
            f"colour.{error}" for error in check_networks({name: network}, self.config.data_dir)
        ]
