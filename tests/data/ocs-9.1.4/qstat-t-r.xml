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
      <master>MASTER</master>
      <slots>1</slots>
      <full_job_name>a%lt;b</full_job_name>
      <hard_request name="gpu" resource_contribution="0.000000">1</hard_request>
      <hard_request name="h_rt" resource_contribution="0.000000">3600</hard_request>
      <hard_request name="h_vmem" resource_contribution="0.000000">2G</hard_request>
      <hard_request name="licence" resource_contribution="0.000000">1</hard_request>
      <hard_req_queue>guest.q@node1.lab</hard_req_queue>
    </job_list>
    <job_list state="running">
      <JB_job_number>3</JB_job_number>
      <JAT_prio>0.25023</JAT_prio>
      <JB_name>sleep</JB_name>
      <JB_owner>guest2</JB_owner>
      <state>s</state>
      <JAT_start_time>2027-01-04T16:13:24.197151</JAT_start_time>
      <queue_name>guest.q@node1.lab</queue_name>
      <master>MASTER</master>
      <slots>1</slots>
      <tasks>2</tasks>
      <full_job_name>sleep</full_job_name>
      <hard_req_queue>guest.q@node1.lab</hard_req_queue>
    </job_list>
    <job_list state="running">
      <JB_job_number>3</JB_job_number>
      <JAT_prio>0.25023</JAT_prio>
      <JB_name>sleep</JB_name>
      <JB_owner>guest2</JB_owner>
      <state>r</state>
      <JAT_start_time>2027-01-04T16:13:24.194684</JAT_start_time>
      <queue_name>guest.q@node1.lab</queue_name>
      <master>MASTER</master>
      <slots>1</slots>
      <tasks>1</tasks>
      <full_job_name>sleep</full_job_name>
      <hard_req_queue>guest.q@node1.lab</hard_req_queue>
    </job_list>
    <job_list state="running">
      <JB_job_number>4</JB_job_number>
      <JAT_prio>0.58338</JAT_prio>
      <JB_name>sleep</JB_name>
      <JB_owner>guest1</JB_owner>
      <state>r</state>
      <JAT_start_time>2027-01-04T16:13:28.262915</JAT_start_time>
      <queue_name>guest.q@node2.lab</queue_name>
      <master>MASTER</master>
      <slots>1</slots>
      <full_job_name>sleep</full_job_name>
      <requested_pe name="mpi">3</requested_pe>
      <granted_pe name="mpi">3</granted_pe>
      <master_hard_request name="h_vmem" resource_contribution="0.000000">1G</master_hard_request>
      <master_hard_req_queue>guest.q@node2.lab</master_hard_req_queue>
      <slave_hard_req_queue>guest.q</slave_hard_req_queue>
    </job_list>
    <job_list state="running">
      <JB_job_number>4</JB_job_number>
      <JAT_prio>0.58338</JAT_prio>
      <JB_name>sleep</JB_name>
      <JB_owner>guest1</JB_owner>
      <state>r</state>
      <JAT_start_time>2027-01-04T16:13:28.262915</JAT_start_time>
      <queue_name>guest.q@node2.lab</queue_name>
      <master>SLAVE</master>
      <slots>1</slots>
      <full_job_name>sleep</full_job_name>
      <requested_pe name="mpi">3</requested_pe>
      <granted_pe name="mpi">3</granted_pe>
      <master_hard_request name="h_vmem" resource_contribution="0.000000">1G</master_hard_request>
      <master_hard_req_queue>guest.q@node2.lab</master_hard_req_queue>
      <slave_hard_req_queue>guest.q</slave_hard_req_queue>
    </job_list>
    <job_list state="running">
      <JB_job_number>4</JB_job_number>
      <JAT_prio>0.58338</JAT_prio>
      <JB_name>sleep</JB_name>
      <JB_owner>guest1</JB_owner>
      <state>r</state>
      <JAT_start_time>2027-01-04T16:13:28.262915</JAT_start_time>
      <queue_name>guest.q@node2.lab</queue_name>
      <master>SLAVE</master>
      <slots>1</slots>
      <full_job_name>sleep</full_job_name>
      <requested_pe name="mpi">3</requested_pe>
      <granted_pe name="mpi">3</granted_pe>
      <master_hard_request name="h_vmem" resource_contribution="0.000000">1G</master_hard_request>
      <master_hard_req_queue>guest.q@node2.lab</master_hard_req_queue>
      <slave_hard_req_queue>guest.q</slave_hard_req_queue>
    </job_list>
    <job_list state="running">
      <JB_job_number>4</JB_job_number>
      <JAT_prio>0.58338</JAT_prio>
      <JB_name>sleep</JB_name>
      <JB_owner>guest1</JB_owner>
      <state>r</state>
      <JAT_start_time>2027-01-04T16:13:28.262915</JAT_start_time>
      <queue_name>guest.q@node1.lab</queue_name>
      <master>SLAVE</master>
      <slots>1</slots>
      <full_job_name>sleep</full_job_name>
      <requested_pe name="mpi">3</requested_pe>
      <granted_pe name="mpi">3</granted_pe>
      <master_hard_request name="h_vmem" resource_contribution="0.000000">1G</master_hard_request>
      <master_hard_req_queue>guest.q@node2.lab</master_hard_req_queue>
      <slave_hard_req_queue>guest.q</slave_hard_req_queue>
    </job_list>
    <job_list state="running">
      <JB_job_number>5</JB_job_number>
      <JAT_prio>0.41671</JAT_prio>
      <JB_name>sleep</JB_name>
      <JB_owner>owner1</JB_owner>
      <state>r</state>
      <JAT_start_time>2027-01-04T16:13:28.321585</JAT_start_time>
      <queue_name>owner.q@node1.lab</queue_name>
      <master>MASTER</master>
      <slots>1</slots>
      <full_job_name>sleep</full_job_name>
      <requested_pe name="smp">2</requested_pe>
      <granted_pe name="smp">2</granted_pe>
      <hard_req_queue>owner.q@node1.lab</hard_req_queue>
    </job_list>
    <job_list state="running">
      <JB_job_number>5</JB_job_number>
      <JAT_prio>0.41671</JAT_prio>
      <JB_name>sleep</JB_name>
      <JB_owner>owner1</JB_owner>
      <state>r</state>
      <JAT_start_time>2027-01-04T16:13:28.321585</JAT_start_time>
      <queue_name>owner.q@node1.lab</queue_name>
      <master>SLAVE</master>
      <slots>1</slots>
      <full_job_name>sleep</full_job_name>
      <requested_pe name="smp">2</requested_pe>
      <granted_pe name="smp">2</granted_pe>
      <hard_req_queue>owner.q@node1.lab</hard_req_queue>
    </job_list>
    <job_list state="running">
      <JB_job_number>5</JB_job_number>
      <JAT_prio>0.41671</JAT_prio>
      <JB_name>sleep</JB_name>
      <JB_owner>owner1</JB_owner>
      <state>r</state>
      <JAT_start_time>2027-01-04T16:13:28.321585</JAT_start_time>
      <queue_name>owner.q@node1.lab</queue_name>
      <master>SLAVE</master>
      <slots>1</slots>
      <full_job_name>sleep</full_job_name>
      <requested_pe name="smp">2</requested_pe>
      <granted_pe name="smp">2</granted_pe>
      <hard_req_queue>owner.q@node1.lab</hard_req_queue>
    </job_list>
  </queue_info>
  <job_info>
  </job_info>
</job_info>
