# Allen Institute Visual Coding, Neuropixels:
#   smoothbayes run dandi:000021 --config allen-neuropixels.yaml --out allen

dandi:
  # Each probe's LFP is an asset of its own, with no units.
  exclude: ["*_probe-*"]

read:
  # Units labelled noise are dropped anyway. A unit whose value is NaN fails a filter.
  neurons:
    isi_violations: {max: 0.5}
    amplitude_cutoff: {max: 0.1}
    presence_ratio: {min: 0.9}

# The *_presentations tables are accounted for, and optotagging is left out, by default.
analyses:
  lagged:
    covariates:
      series: [running_speed]

  # Named apart, so that a session without eye tracking loses only this analysis.
  with_pupil:
    kind: lagged
    covariates:
      series: [running_speed, filtered_gaze_mapping/pupil_area]
