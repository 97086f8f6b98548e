"""The mirror of a log for TensorBoard."""

import shutil
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePath
from typing import Any


class Mirror:
    """Replaces the events in `folder`. Tags are COLUMN/GROUP."""

    def __init__(self, folder: Path) -> None:
        from tensorboardX.proto import event_pb2
        from tensorboardX.record_writer import RecordWriter

        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        self._file = RecordWriter(str(folder / f"events.out.tfevents.{time.time():.6f}.tapm"))
        # These make a TensorBoard that is running forget the points that it has from before.
        # It takes the first start that it reads for no restart.
        protocol: Any = event_pb2
        start = protocol.SessionLog(status=protocol.SessionLog.START)
        for field in ({"file_version": "brain.Event:2"}, *2 * [{"session_log": start}]):
            self._file.write(protocol.Event(wall_time=time.time(), **field).SerializeToString())
        self._file.flush()

    def write(self, rows: Sequence[Mapping[str, Any]], groups: Sequence[str]) -> None:
        from tensorboardX.proto import event_pb2

        # A group that is a path goes by its last part, unless another one shares that.
        sharing = Counter(PurePath(group).name for group in set(groups))
        for row, group in zip(rows, groups, strict=True):
            name = PurePath(group).name if sharing[PurePath(group).name] == 1 else group
            event: Any = event_pb2.Event()
            event.wall_time, event.step = time.time(), row["env_steps"]
            for column, value in row.items():
                if column != "env_steps" and value is not None and not isinstance(value, str):
                    event.summary.value.add(tag=f"{column}/{name}", simple_value=float(value))
            self._file.write(event.SerializeToString())
        self._file.flush()
