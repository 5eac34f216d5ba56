from .columns import degrees as degrees
from .plots.overview import plot_degrees as plot_degrees
from .plots.overview import plot_join_curve as plot_join_curve
from .plots.overview import plot_outcomes as plot_outcomes
