# Every setting, with its default. Plain `snakemake` reads this file, and
# `smoothbayes run --config FILE` takes a copy of it, or of any part. See docs/settings.md.

# NWB files, folders, sample sheets, https addresses, or `dandi:000021[/version]`.
inputs: []

# The folder that holds the results.
out: "results"

# The analyses to run. The default is `lagged`, with `synaptic` on spikes, `simultaneous` on traces,
# and any that you add to `analyses`.
run: []

# How a file is read.
read:
  # The Units table, or those of several probes. The default is `/units`, or the only one.
  units: null
  # The series to read: planes, runs, or a pattern such as `cell*`. The default prefers dF/F.
  traces: []
  # Keep the neurons whose columns match, such as `{isi_violations: {max: 0.5}}`.
  neurons: {}
  # CSV files that add to or correct the file, such as `{neurons: labels.csv, trials: t.csv}`.
  tables: {}
  # Drop the units that a sorter's or a curator's column labels so.
  drop_labels: ["noise", "artifact", "artefact"]
  # Drop the ROIs that a column such as `iscell`, `is_accepted` or `cell_status` rejects.
  only_cells: true
  # Drop the units with fewer spikes in observed time.
  min_spikes: 20
  # The unit of the file's times. The default is seconds, and a refusal if that looks wrong.
  time_unit: null
  # Samples a second, for `time_unit: samples`, or in place of a phy folder's own.
  sampling_rate: null
  # Frames a second. Replaces a stored rate, or timestamps that cannot be used.
  frame_rate: null
  # Sort spike times that jump far back. Right only if they are all on one clock.
  sort_clock_jumps: false
  # What was recorded: `auto`, `declared` (silence is real), `firing`, `all`, or a table.
  observed: "auto"
  # The share of the neuropil that is subtracted from raw fluorescence.
  neuropil: 0.7
  # Whether to turn traces into dF/F. The default does so for raw fluorescence.
  dff: null
  # Seconds over which the baseline of dF/F runs.
  baseline_window: 60.0
  # A recording past one of these is refused before memory is spent on it.
  limits:
    # The most neurons, after filters.
    neurons: 20000
    # The longest time from the first spike or frame to the last.
    hours: 168.0
    # The most samples in one series.
    frames: 100000000
    # The most spikes, or ROIs times frames.
    values: 20000000000

# How a dandiset is resolved.
dandi:
  # The archive that `dandi:ID` means. A pasted address names its own.
  api_url: "https://api.dandiarchive.org/api"
  # Take the NWB assets whose paths match, such as `sub-01/*`.
  glob: "*"
  # Leave out the assets whose paths match one of these, such as `["*_probe-*"]`.
  exclude: []
  # Ask the archive again, and replace the manifest.
  refresh: false

# Analyses by name. Add your own beside these four, as `slow: {kind: lagged, lags: 4}`.
analyses:

  # Each neuron from everyone's recent past.
  lagged:
    # Keep the neurons whose columns match, such as `{area: [VISp, VISl], snr: {min: 2}}`.
    neurons: {}
    # Use only this time, such as `{table: epochs, where: {tags: rest}}`.
    epochs: null
    # Keep optotagging blocks, in which light drives many neurons at once.
    optotagging: false
    # The share of significant edges that may be false.
    false_calls: 0.05
    # The neurons' columns that groups.csv summarises, beside distance. The default takes every text
    # column with 2 to 12 values.
    summarise_by: null
    # A finished run's folder or a saved model, whose prior this analysis starts from.
    prior: null
    # Run the controls that give the verdict. In Python, `analyse` and `fit` do so only if you pass
    # `evidence=True`.
    evidence: true
    # Seeds the choice of neurons that the prior is learned from, and the controls.
    seed: 0
    # Seconds, rounded to whole frames or ticks of the clock. By default it is learned for calcium,
    # and is 0.05 where spikes are binned. Setting it makes `lagged` bin spikes.
    bin_width: null
    # Whether traces are events with a decay, events already, or neither. `auto` tells by shape.
    trace_model: "auto"
    # What drives the neurons apart from each other.
    covariates:
      # Account for changes that take longer than this many seconds; `null` for none.
      drift: 30.0
      # Account for the response locked to the file's trials and stimulus tables.
      locked: true
      # TimeSeries, such as `[running_speed, {name: position, tuning: 6}]`.
      series: []
      # Events or conditions, such as `[{table: trials, align: reward_time, window: [0, 1]}]`.
      events: []
    # How many bins or frames of a neuron's own past are accounted for.
    history: 8
    # Compare epochs, as `{first: EPOCHS, second: EPOCHS}` or `{epochs: {NAME: EPOCHS, ...}}`.
    compare: null
    # The noise of traces and trials; `auto` chooses on held-out samples. It has no effect on spike
    # times or bins.
    noise: "auto"
    # Whether the population's strongest patterns of shared activity are modelled apart from the
    # edges; `auto` chooses on held-out samples.
    shared_modes: "auto"
    # `design` adapts the estimator to the correlations between neurons. `theory` is the published
    # closed form, which suits only nearly independent ones.
    smoothing: "design"
    # Learn a prior for excitatory sources and one for inhibitory sources.
    dale: true
    # Neuron columns such as `area`, or `distance`. Each group of pairs learns how dense it is.
    groups: []
    # How many past bins or frames of the other neurons are used. By default traces get one, and
    # spikes get filters on their times, with no bins.
    lags: null
    # Span the lags with this many smooth functions. The default is one for each lag.
    basis: null

  # Monosynaptic connections, from spike times.
  synaptic:
    # Keep the neurons whose columns match, such as `{area: [VISp, VISl], snr: {min: 2}}`.
    neurons: {}
    # Use only this time, such as `{table: epochs, where: {tags: rest}}`.
    epochs: null
    # Keep optotagging blocks, in which light drives many neurons at once.
    optotagging: false
    # The share of significant edges that may be false.
    false_calls: 0.05
    # The neurons' columns that groups.csv summarises, beside distance. The default takes every text
    # column with 2 to 12 values.
    summarise_by: null
    # A finished run's folder or a saved model, whose prior this analysis starts from.
    prior: null
    # Run the controls that give the verdict. In Python, `analyse` and `fit` do so only if you pass
    # `evidence=True`.
    evidence: true
    # Seeds the choice of neurons that the prior is learned from, and the controls.
    seed: 0
    # Compare epochs, as `{first: EPOCHS, second: EPOCHS}` or `{epochs: {NAME: EPOCHS, ...}}`.
    compare: null
    # More neurons than this are refused, as memory grows with their square.
    max_neurons: 5000

  # Each neuron from the others in the same bin or frame.
  simultaneous:
    # Keep the neurons whose columns match, such as `{area: [VISp, VISl], snr: {min: 2}}`.
    neurons: {}
    # Use only this time, such as `{table: epochs, where: {tags: rest}}`.
    epochs: null
    # Keep optotagging blocks, in which light drives many neurons at once.
    optotagging: false
    # The share of significant edges that may be false.
    false_calls: 0.05
    # The neurons' columns that groups.csv summarises, beside distance. The default takes every text
    # column with 2 to 12 values.
    summarise_by: null
    # A finished run's folder or a saved model, whose prior this analysis starts from.
    prior: null
    # Run the controls that give the verdict. In Python, `analyse` and `fit` do so only if you pass
    # `evidence=True`.
    evidence: true
    # Seeds the choice of neurons that the prior is learned from, and the controls.
    seed: 0
    # Seconds, rounded to whole frames or ticks of the clock. By default it is learned for calcium,
    # and is 0.05 where spikes are binned. Setting it makes `lagged` bin spikes.
    bin_width: null
    # Whether traces are events with a decay, events already, or neither. `auto` tells by shape.
    trace_model: "auto"
    # What drives the neurons apart from each other.
    covariates:
      # Account for changes that take longer than this many seconds; `null` for none.
      drift: 30.0
      # Account for the response locked to the file's trials and stimulus tables.
      locked: true
      # TimeSeries, such as `[running_speed, {name: position, tuning: 6}]`.
      series: []
      # Events or conditions, such as `[{table: trials, align: reward_time, window: [0, 1]}]`.
      events: []
    # How many bins or frames of a neuron's own past are accounted for.
    history: 8
    # Compare epochs, as `{first: EPOCHS, second: EPOCHS}` or `{epochs: {NAME: EPOCHS, ...}}`.
    compare: null
    # The noise of traces and trials; `auto` chooses on held-out samples. It has no effect on spike
    # times or bins.
    noise: "auto"
    # Whether the population's strongest patterns of shared activity are modelled apart from the
    # edges; `auto` chooses on held-out samples.
    shared_modes: "auto"
    # `design` adapts the estimator to the correlations between neurons. `theory` is the published
    # closed form, which suits only nearly independent ones.
    smoothing: "design"
    # Learn a prior for excitatory sources and one for inhibitory sources.
    dale: true
    # Neuron columns such as `area`, or `distance`. Each group of pairs learns how dense it is.
    groups: []

  # Each neuron from the others in the same trial.
  trials:
    # Keep the neurons whose columns match, such as `{area: [VISp, VISl], snr: {min: 2}}`.
    neurons: {}
    # Use only this time, such as `{table: epochs, where: {tags: rest}}`.
    epochs: null
    # Keep optotagging blocks, in which light drives many neurons at once.
    optotagging: false
    # The share of significant edges that may be false.
    false_calls: 0.05
    # The neurons' columns that groups.csv summarises, beside distance. The default takes every text
    # column with 2 to 12 values.
    summarise_by: null
    # A finished run's folder or a saved model, whose prior this analysis starts from.
    prior: null
    # Run the controls that give the verdict. In Python, `analyse` and `fit` do so only if you pass
    # `evidence=True`.
    evidence: true
    # Seeds the choice of neurons that the prior is learned from, and the controls.
    seed: 0
    # Keep the rows whose columns match, such as `{response: correct}`.
    where: {}
    # The column that holds the times.
    align: "start_time"
    # The column counts from each row's `start_time`, not from the session's start.
    relative: false
    # Seconds around each time, as `[from, to]`. The default runs from it to the row's stop.
    window: null
    # The interval table. The default is `trials`, or else the file's only stimulus table.
    table: null
    # Columns whose combinations are the conditions. `auto` takes those whose values repeat.
    conditions: "auto"
    # What drives the neurons apart from each other.
    covariates:
      # Account for changes that take longer than this many seconds; `null` for none.
      drift: 30.0
      # Account for the response locked to the file's trials and stimulus tables.
      locked: true
      # TimeSeries, such as `[running_speed, {name: position, tuning: 6}]`.
      series: []
      # Events or conditions, such as `[{table: trials, align: reward_time, window: [0, 1]}]`.
      events: []
    # Compare epochs, as `{first: EPOCHS, second: EPOCHS}` or `{epochs: {NAME: EPOCHS, ...}}`.
    compare: null
    # The noise of traces and trials; `auto` chooses on held-out samples. It has no effect on spike
    # times or bins.
    noise: "auto"
    # Whether the population's strongest patterns of shared activity are modelled apart from the
    # edges; `auto` chooses on held-out samples.
    shared_modes: "auto"
    # `design` adapts the estimator to the correlations between neurons. `theory` is the published
    # closed form, which suits only nearly independent ones.
    smoothing: "design"
    # Learn a prior for excitatory sources and one for inhibitory sources.
    dale: true
    # Neuron columns such as `area`, or `distance`. Each group of pairs learns how dense it is.
    groups: []

# Tests with the animal as the unit. Changing them refits nothing.
statistics:
  # The sample sheet's columns to compare, each in turn, such as `[genotype]`.
  compare: []
  # Keep the sessions whose columns match. `{drug: [saline, cno]}` also says which is first.
  where: {}
  # Keep the pairs whose source's columns match, such as `{area: V1}`.
  source: {}
  # The same for the target.
  target: {}
  # The least size of edge that counts. The default is what the weaker sessions could detect.
  size: null

# One network from the sessions that recorded the same cells. Changing this refits nothing.
tracking:
  # The sample sheet's column whose value is the same for them. List them in order of time.
  by: null
  # The neurons' column whose value is the same for one cell in each of those sessions.
  match: null

# How the work is divided. None of this changes a result beyond rounding.
workflow:
  # How many jobs share the targets of a regression. Raise it to spread a session over nodes.
  fit_jobs: 1
  # The most threads that one job asks for.
  max_threads: 8
  # Multiplies every request for memory and time.
  resource_scale: 1.0
  # On a cluster, all stages of a file smaller than this are submitted as one job.
  group_below_mb: 200.0

# How `smoothbayes watch` follows its inputs.
watch:
  # The pause between two looks at the inputs.
  poll_seconds: 30.0
  # A file counts as copied once it has not changed for this long.
  settle_seconds: 60.0
  # The pause before a failed job is tried again.
  retry_seconds: 3600.0
