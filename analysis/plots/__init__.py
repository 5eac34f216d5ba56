"""Plots. Each takes ``ax=``, returns the axes, and draws something for any History."""
