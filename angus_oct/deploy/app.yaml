application:
  title: angus-oct, lesion segmentation in retinal OCT (research use only)
  version: 0.3.0
  input-formats: [file]
  output-formats: [file]

resources:
  cpu: 2
  gpu: 0
  memory: 4Gi

# As the options of `angus segment`. Also: device, and spacing (a list, in mm) for files that have none.
segment:
  grid_centre: fovea
