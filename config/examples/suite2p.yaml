# NWB files exported by suite2p:
#   smoothbayes run imaging/ --config suite2p.yaml --out results
# Each export is called ophys.nwb, so sessions are told apart by their folders.

read:
  # Keep the ROIs that iscell accepts, and of those the ones that the classifier believes in.
  # Remove `neurons` if you curated the cells yourself.
  only_cells: true
  neurons:
    iscell_probability: {min: 0.5}

  # F - 0.7 Fneu, then dF/F on a 60 s running baseline. Planes on one clock are joined.
  neuropil: 0.7
  dff: true
  baseline_window: 60

  # For suite2p's deconvolved activity, set dff to false and name it:
  # traces: [Deconvolved/plane0]

  # If suite2p was run with the wrong fs, give the frames a second of one plane:
  # frame_rate: 7.5
