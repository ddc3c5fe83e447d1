usage:
  mandatory-flags:
    desc: Install the tailwise package beside Snakemake first.
    flags: ""
  software-stack-deployment:
    conda: true
    apptainer: false
    apptainer+conda: false
  report: true
