<?xml version='1.0'?>
<job_info>
  <queue_info>
    <Queue-List>
      <name>guest.q@node1.lab</name>
      <qtype>BIP</qtype>
      <slots_used>4</slots_used>
      <slots_resv>0</slots_resv>
      <slots_total>4</slots_total>
      <load_avg>0.58838</load_avg>
      <arch>lx-amd64</arch>
      <state>d</state>
      <resource name="num_proc" type="hl">2</resource>
      <resource name="slots" type="qc">0</resource>
      <resource name="h_rt" type="qf">infinity</resource>
      <job_list state="running">
        <JB_job_number>1</JB_job_number>
        <JAT_prio>0.25000</JAT_prio>
        <JB_name>sweep</JB_name>
        <JB_owner>guest1</JB_owner>
        <state>r</state>
        <JAT_start_time>2027-01-02T14:03:07</JAT_start_time>
        <master>MASTER</master>
        <slots>1</slots>
        <tasks>1</tasks>
        <full_job_name>sweep</full_job_name>
        <hard_req_queue>guest.q@node1.lab</hard_req_queue>
        <binding>NONE</binding>
      </job_list>
      <job_list state="running">
        <JB_job_number>1</JB_job_number>
        <JAT_prio>0.25021</JAT_prio>
        <JB_name>sweep</JB_name>
        <JB_owner>guest1</JB_owner>
        <state>s</state>
        <JAT_start_time>2027-01-02T14:03:07</JAT_start_time>
        <master>MASTER</master>
        <slots>1</slots>
        <tasks>2</tasks>
        <full_job_name>sweep</full_job_name>
        <hard_req_queue>guest.q@node1.lab</hard_req_queue>
        <binding>NONE</binding>
      </job_list>
      <job_list state="running">
        <JB_job_number>1</JB_job_number>
        <JAT_prio>0.25021</JAT_prio>
        <JB_name>sweep</JB_name>
        <JB_owner>guest1</JB_owner>
        <state>s</state>
        <JAT_start_time>2027-01-02T14:03:07</JAT_start_time>
        <master>MASTER</master>
        <slots>1</slots>
        <tasks>3</tasks>
        <full_job_name>sweep</full_job_name>
        <hard_req_queue>guest.q@node1.lab</hard_req_queue>
        <binding>NONE</binding>
      </job_list>
      <job_list state="running">
        <JB_job_number>1</JB_job_number>
        <JAT_prio>0.25021</JAT_prio>
        <JB_name>sweep</JB_name>
        <JB_owner>guest1</JB_owner>
        <state>s</state>
        <JAT_start_time>2027-01-02T14:03:07</JAT_start_time>
        <master>MASTER</master>
        <slots>1</slots>
        <tasks>4</tasks>
        <full_job_name>sweep</full_job_name>
        <hard_req_queue>guest.q@node1.lab</hard_req_queue>
        <binding>NONE</binding>
      </job_list>
    </Queue-List>
    <Queue-List>
      <name>guest.q@node2.lab</name>
      <qtype>BIP</qtype>
      <slots_used>4</slots_used>
      <slots_resv>0</slots_resv>
      <slots_total>4</slots_total>
      <load_avg>0.58838</load_avg>
      <arch>lx-amd64</arch>
      <resource name="num_proc" type="hl">2</resource>
      <resource name="slots" type="qc">0</resource>
      <resource name="h_rt" type="qf">infinity</resource>
      <job_list state="running">
        <JB_job_number>2</JB_job_number>
        <JAT_prio>0.25014</JAT_prio>
        <JB_name>align</JB_name>
        <JB_owner>guest2</JB_owner>
        <state>r</state>
        <JAT_start_time>2027-01-02T14:03:08</JAT_start_time>
        <master>MASTER</master>
        <slots>1</slots>
        <full_job_name>align</full_job_name>
        <hard_req_queue>guest.q@node2.lab</hard_req_queue>
        <binding>NONE</binding>
      </job_list>
      <job_list state="running">
        <JB_job_number>3</JB_job_number>
        <JAT_prio>0.58344</JAT_prio>
        <JB_name>align</JB_name>
        <JB_owner>guest2</JB_owner>
        <state>r</state>
        <JAT_start_time>2027-01-02T14:03:08</JAT_start_time>
        <master>MASTER</master>
        <slots>1</slots>
        <full_job_name>align</full_job_name>
        <requested_pe name="smp">3</requested_pe>
        <granted_pe name="smp">3</granted_pe>
        <hard_req_queue>guest.q@node2.lab</hard_req_queue>
        <binding>NONE</binding>
      </job_list>
      <job_list state="running">
        <JB_job_number>3</JB_job_number>
        <JAT_prio>0.58344</JAT_prio>
        <JB_name>align</JB_name>
        <JB_owner>guest2</JB_owner>
        <state>r</state>
        <JAT_start_time>2027-01-02T14:03:08</JAT_start_time>
        <master>SLAVE</master>
        <slots>1</slots>
        <full_job_name>align</full_job_name>
        <requested_pe name="smp">3</requested_pe>
        <granted_pe name="smp">3</granted_pe>
        <hard_req_queue>guest.q@node2.lab</hard_req_queue>
        <binding>NONE</binding>
      </job_list>
      <job_list state="running">
        <JB_job_number>3</JB_job_number>
        <JAT_prio>0.58344</JAT_prio>
        <JB_name>align</JB_name>
        <JB_owner>guest2</JB_owner>
        <state>r</state>
        <JAT_start_time>2027-01-02T14:03:08</JAT_start_time>
        <master>SLAVE</master>
        <slots>1</slots>
        <full_job_name>align</full_job_name>
        <requested_pe name="smp">3</requested_pe>
        <granted_pe name="smp">3</granted_pe>
        <hard_req_queue>guest.q@node2.lab</hard_req_queue>
        <binding>NONE</binding>
      </job_list>
      <job_list state="running">
        <JB_job_number>3</JB_job_number>
        <JAT_prio>0.58344</JAT_prio>
        <JB_name>align</JB_name>
        <JB_owner>guest2</JB_owner>
        <state>r</state>
        <JAT_start_time>2027-01-02T14:03:08</JAT_start_time>
        <master>SLAVE</master>
        <slots>1</slots>
        <full_job_name>align</full_job_name>
        <requested_pe name="smp">3</requested_pe>
        <granted_pe name="smp">3</granted_pe>
        <hard_req_queue>guest.q@node2.lab</hard_req_queue>
        <binding>NONE</binding>
      </job_list>
    </Queue-List>
    <Queue-List>
      <name>owner.q@node1.lab</name>
      <qtype>BIP</qtype>
      <slots_used>3</slots_used>
      <slots_resv>0</slots_resv>
      <slots_total>4</slots_total>
      <load_avg>0.58838</load_avg>
      <arch>lx-amd64</arch>
      <resource name="num_proc" type="hl">2</resource>
      <resource name="slots" type="hc">1</resource>
      <resource name="h_rt" type="qf">infinity</resource>
      <job_list state="running">
        <JB_job_number>6</JB_job_number>
        <JAT_prio>0.58335</JAT_prio>
        <JB_name>simulate</JB_name>
        <JB_owner>owner1</JB_owner>
        <state>r</state>
        <JAT_start_time>2027-01-02T14:03:10</JAT_start_time>
        <master>MASTER</master>
        <slots>1</slots>
        <full_job_name>simulate</full_job_name>
        <requested_pe name="smp">3</requested_pe>
        <granted_pe name="smp">3</granted_pe>
        <hard_req_queue>owner.q@node1.lab</hard_req_queue>
        <binding>NONE</binding>
      </job_list>
      <job_list state="running">
        <JB_job_number>6</JB_job_number>
        <JAT_prio>0.58335</JAT_prio>
        <JB_name>simulate</JB_name>
        <JB_owner>owner1</JB_owner>
        <state>r</state>
        <JAT_start_time>2027-01-02T14:03:10</JAT_start_time>
        <master>SLAVE</master>
        <slots>1</slots>
        <full_job_name>simulate</full_job_name>
        <requested_pe name="smp">3</requested_pe>
        <granted_pe name="smp">3</granted_pe>
        <hard_req_queue>owner.q@node1.lab</hard_req_queue>
        <binding>NONE</binding>
      </job_list>
      <job_list state="running">
        <JB_job_number>6</JB_job_number>
        <JAT_prio>0.58335</JAT_prio>
        <JB_name>simulate</JB_name>
        <JB_owner>owner1</JB_owner>
        <state>r</state>
        <JAT_start_time>2027-01-02T14:03:10</JAT_start_time>
        <master>SLAVE</master>
        <slots>1</slots>
        <full_job_name>simulate</full_job_name>
        <requested_pe name="smp">3</requested_pe>
        <granted_pe name="smp">3</granted_pe>
        <hard_req_queue>owner.q@node1.lab</hard_req_queue>
        <binding>NONE</binding>
      </job_list>
      <job_list state="running">
        <JB_job_number>6</JB_job_number>
        <JAT_prio>0.58335</JAT_prio>
        <JB_name>simulate</JB_name>
        <JB_owner>owner1</JB_owner>
        <state>r</state>
        <JAT_start_time>2027-01-02T14:03:10</JAT_start_time>
        <master>SLAVE</master>
        <slots>1</slots>
        <full_job_name>simulate</full_job_name>
        <requested_pe name="smp">3</requested_pe>
        <granted_pe name="smp">3</granted_pe>
        <hard_req_queue>owner.q@node1.lab</hard_req_queue>
        <binding>NONE</binding>
      </job_list>
    </Queue-List>
    <Queue-List>
      <name>owner.q@node2.lab</name>
      <qtype>BIP</qtype>
      <slots_used>0</slots_used>
      <slots_resv>0</slots_resv>
      <slots_total>4</slots_total>
      <load_avg>0.58838</load_avg>
      <arch>lx-amd64</arch>
      <resource name="num_proc" type="hl">2</resource>
      <resource name="slots" type="qc">4</resource>
      <resource name="h_rt" type="qf">infinity</resource>
    </Queue-List>
  </queue_info>
  <job_info>
    <job_list state="pending">
      <JB_job_number>8</JB_job_number>
      <JAT_prio>0.00000</JAT_prio>
      <JB_name>later</JB_name>
      <JB_owner>guest2</JB_owner>
      <state>hqw</state>
      <JB_submission_time>2027-01-02T14:03:11</JB_submission_time>
      <master></master>
      <slots>1</slots>
      <tasks>1-200:1</tasks>
      <full_job_name>later</full_job_name>
      <hard_req_queue>guest.q</hard_req_queue>
      <binding>NONE</binding>
    </job_list>
  </job_info>
</job_info>
