"""Rebuild the shipped model: python -m models.rebuild DATA

DATA is the folder that holds events/spliced.
"""

import sys
import tempfile
from pathlib import Path

from wildpoint.analysis.training.models import trained_model
from wildpoint.analysis.training.settings import TrainingSettings
from wildpoint.classifier.approaches import APPROACHES, DEFAULT_APPROACH
from wildpoint.classifier.model import SHIPPED, save_model
from wildpoint.io.importing import import_events
from wildpoint.io.scope import Scope


def main(data: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        db = Path(folder, "training.db")
        import_events(data / "events" / "spliced", db)
        approaches = list(dict.fromkeys([DEFAULT_APPROACH, *APPROACHES]))
        model = trained_model(Scope(db), approaches, TrainingSettings())
    save_model(model, SHIPPED)
    SHIPPED.chmod(0o644)
    print(model.table().to_string())


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
