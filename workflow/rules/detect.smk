rule calibrate:
    input:
        HISTORY,
        alti=lambda wildcards: jobs.calibration_scores(wildcards.model, "alti"),
        labse=lambda wildcards: jobs.calibration_scores(wildcards.model, "labse"),
        cometkiwi=lambda wildcards: jobs.calibration_scores(wildcards.model, "cometkiwi"),
    output:
        paths.THRESHOLDS,
    log:
        "logs/calibrate/{model}.log",
    conda:
        CORE
    params:
        settings=settings(jobs.calibrating),
        identity=planned(identities.thresholds),
        history=planned(history),
    shell:
        "job calibrate {log} --settings {params.settings:q} --alti {input.alti} --labse {input.labse}"
        " --cometkiwi {input.cometkiwi} --output {output}"


rule detect:
    input:
        planned(jobs.study_inputs),
    output:
        paths.SENTENCES,
    log:
        "logs/detect/{study}.log",
    conda:
        CORE
    params:
        identity=planned(identities.sentences),
    shell:
        "job detect {log} --study {wildcards.study} --output {output}"
