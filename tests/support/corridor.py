"""Speed against density in a corridor, measured with PedPy. The docs' figure uses this too."""

import numpy as np
import pandas as pd
import pedpy
from yards import FPS, box, group, sheet, walk, yard

# People to the square metre, and their speed in m/s, in the HERMES corridor experiments.
REAL = {0.5: 1.32, 1.15: 1.15, 1.64: 0.97, 2.09: 0.63, 3.0: 0.34}
WIDTH, LENGTH = 3.0, 30.0
# As in the experiments, a narrower exit makes a denser crowd: (people, the exit's width).
RUNS = ((45, 3.0), (100, 3.0), (150, 3.0), (175, 2.0), (175, 1.5), (175, 1.2), (175, 1.0))
SECONDS, SETTLING_S = 28, 3
BIN = 0.15


def measure(table, fps, xs, ys):
    """[frame, 2]: the head count over a rectangle's area, and the mean speed of those in it."""
    data = pedpy.TrajectoryData(data=table, frame_rate=fps)
    area = pedpy.MeasurementArea([(xs[0], ys[0]), (xs[1], ys[0]), (xs[1], ys[1]), (xs[0], ys[1])])
    speeds = pedpy.compute_individual_speed(
        traj_data=data, frame_step=5, speed_calculation=pedpy.SpeedCalculation.BORDER_SINGLE_SIDED
    )
    speed = pedpy.compute_mean_speed_per_frame(
        traj_data=data, individual_speed=speeds, measurement_area=area
    )
    density = pedpy.compute_classic_density(traj_data=data, measurement_area=area)
    both = np.c_[density["density"], speed]
    return both[both[:, 0] > 0]


def simulated(seed=1):
    found = []
    for count, gap in RUNS:
        walls = [box((-LENGTH, 0), ys) for ys in ((-0.2, 0), (WIDTH, WIDTH + 0.2))]
        jambs = ((-9, (WIDTH - gap) / 2), ((WIDTH + gap) / 2, 12))
        site = yard(
            SECONDS,
            walls + [box((0, 0.2), ys) for ys in jambs],
            Ground=sheet((-LENGTH, 32), (-9, 12)),
            Area=sheet((-LENGTH, -1), (0, WIDTH)),
            Goal=sheet((28, 32), (-9, 12)),
        )
        (tracks,), _ = walk(site, group("cross", count, goal="Goal", seed=seed))
        places = tracks.places[SETTLING_S * FPS :].astype(float)
        frames, ids = np.indices(places.shape[:2]).reshape(2, -1)
        x, y, _ = places.reshape(-1, 3).T
        table = pd.DataFrame({"id": ids, "frame": frames, "x": x, "y": y})
        found.append(measure(table, FPS, (-7, -3), (0, WIDTH)))
    return np.concatenate(found)


def speed_at(samples, density):
    """The mean over the frames near that density, or NaN if they make up less than a second."""
    near = abs(samples[:, 0] - density) <= BIN
    return samples[near, 1].mean() if near.sum() >= FPS else np.nan
