<?xml version='1.0'?>
<job_info  xmlns:xsd="https://github.com/hpc-gridware/clusterscheduler/raw/master/source/dist/util/resources/schemas/qstat/qstat.xsd">
  <queue_info>
    <job_list state="running">
      <JB_job_number>2</JB_job_number>
      <JAT_prio>0.25023</JAT_prio>
      <JB_name>a%lt;b</JB_name>
      <JB_owner>guest1</JB_owner>
      <state>r</state>
      <JAT_start_time>2027-01-04T16:13:24.120675</JAT_start_time>
      <queue_name>guest.q@node1.lab</queue_name>
      <slots>1</slots>
    </job_list>
    <job_list state="running">
      <JB_job_number>3</JB_job_number>
      <JAT_prio>0.25023</JAT_prio>
      <JB_name>sleep</JB_name>
      <JB_owner>guest2</JB_owner>
      <state>s</state>
      <JAT_start_time>2027-01-04T16:13:24.197151</JAT_start_time>
      <queue_name>guest.q@node1.lab</queue_name>
      <slots>1</slots>
      <tasks>2</tasks>
    </job_list>
    <job_list state="running">
      <JB_job_number>3</JB_job_number>
      <JAT_prio>0.25023</JAT_prio>
      <JB_name>sleep</JB_name>
      <JB_owner>guest2</JB_owner>
      <state>r</state>
      <JAT_start_time>2027-01-04T16:13:24.194684</JAT_start_time>
      <queue_name>guest.q@node1.lab</queue_name>
      <slots>1</slots>
      <tasks>1</tasks>
    </job_list>
    <job_list state="running">
      <JB_job_number>4</JB_job_number>
      <JAT_prio>0.58338</JAT_prio>
      <JB_name>sleep</JB_name>
      <JB_owner>guest1</JB_owner>
      <state>r</state>
      <JAT_start_time>2027-01-04T16:13:28.262915</JAT_start_time>
      <queue_name>guest.q@node2.lab</queue_name>
      <slots>3</slots>
    </job_list>
    <job_list state="running">
      <JB_job_number>5</JB_job_number>
      <JAT_prio>0.41671</JAT_prio>
      <JB_name>sleep</JB_name>
      <JB_owner>owner1</JB_owner>
      <state>r</state>
      <JAT_start_time>2027-01-04T16:13:28.321585</JAT_start_time>
      <queue_name>owner.q@node1.lab</queue_name>
      <slots>2</slots>
    </job_list>
  </queue_info>
  <job_info>
  </job_info>
</job_info>
