"""What is counted from one part of the data, and how the parts add up."""

from dataclasses import dataclass, field

from pseudocount.classify.prediction.model import Settings
from pseudocount.classify.statistics.class_stats import ClassStats
from pseudocount.io.seen_inputs import Fingerprints


@dataclass(frozen=True)
class Shard:
    settings: Settings
    stats: ClassStats
    inputs: Fingerprints = field(default_factory=Fingerprints)

    def __add__(self, later: "Shard") -> "Shard":
        stats = self.stats + self.settings.aligned(later.stats, self.stats)
        return Shard(self.settings, stats, self.inputs + later.inputs)
