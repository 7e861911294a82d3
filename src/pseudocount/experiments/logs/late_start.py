"""Whether a log starts too late for the first users, or those users were merely slow to act."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pseudocount.experiments.logs.accounts import Fate
from pseudocount.experiments.logs.activity import SURELY_SOME, Activity
from pseudocount.experiments.logs.columns import MICROSECONDS_A_DAY
from pseudocount.experiments.logs.measures import EventMeasure
from pseudocount.experiments.logs.users import Users


def missed_by_late_start(
    database: Any, users: Users, activity: Activity, measures: Sequence[EventMeasure]
) -> int:
    """The users whose windows open before the log does, if their silence is beyond belief.

    Later users show what share act within as long a time. If there are none, and the silence is
    over a day, the early users show it themselves once the log has begun.
    """
    opening = min(each.start for each in measures if not each.is_earlier)
    silences = activity.start - opening - users.starts[users.fates == Fate.USED]
    early = silences[silences > 0]
    if len(early) < SURELY_SOME:
        return 0
    silence, later = int(np.median(early)), len(silences) - len(early)
    if later >= SURELY_SOME:
        watched, condition = later, f"start + {opening} >= {activity.start}"
    elif silence > MICROSECONDS_A_DAY:
        watched, condition = len(silences), "true"
    else:
        return 0
    [(acted,)] = database.sql(
        f"SELECT count(DISTINCT id) FROM events JOIN users USING (id) WHERE place >= 0 "
        f"AND {condition} AND moment - greatest(start + {opening}, {activity.start}) "
        f"BETWEEN 0 AND {silence - 1}"
    ).fetchall()
    return len(early) if len(early) * acted / watched >= SURELY_SOME else 0
