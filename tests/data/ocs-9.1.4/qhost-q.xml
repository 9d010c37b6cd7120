<?xml version='1.0'?>
<qhost xmlns:xsd="https://github.com/hpc-gridware/clusterscheduler/raw/master/source/dist/util/resources/schemas/qhost/qhost.xsd">
 <host name='global'>
   <hostvalue name='arch_string'>-</hostvalue>
   <hostvalue name='num_proc'>-</hostvalue>
   <hostvalue name='m_socket'>-</hostvalue>
   <hostvalue name='m_core'>-</hostvalue>
   <hostvalue name='m_thread'>-</hostvalue>
   <hostvalue name='load_avg'>-</hostvalue>
   <hostvalue name='mem_total'>-</hostvalue>
   <hostvalue name='mem_used'>-</hostvalue>
   <hostvalue name='swap_total'>-</hostvalue>
   <hostvalue name='swap_used'>-</hostvalue>
 </host>
 <host name='node1.lab'>
   <hostvalue name='arch_string'>lx-amd64</hostvalue>
   <hostvalue name='num_proc'>2</hostvalue>
   <hostvalue name='m_socket'>1</hostvalue>
   <hostvalue name='m_core'>2</hostvalue>
   <hostvalue name='m_thread'>2</hostvalue>
   <hostvalue name='load_avg'>4.33</hostvalue>
   <hostvalue name='mem_total'>23.5G</hostvalue>
   <hostvalue name='mem_used'>1.2G</hostvalue>
   <hostvalue name='swap_total'>0.0</hostvalue>
   <hostvalue name='swap_used'>0.0</hostvalue>
 <queue name='owner.q'>
   <queuevalue qname='owner.q' name='qtype_string'>BIP</queuevalue>
   <queuevalue qname='owner.q' name='slots_used'>2</queuevalue>
   <queuevalue qname='owner.q' name='slots'>4</queuevalue>
   <queuevalue qname='owner.q' name='slots_resv'>0</queuevalue>
   <queuevalue qname='owner.q' name='state_string'></queuevalue>
 </queue>
 <queue name='guest.q'>
   <queuevalue qname='guest.q' name='qtype_string'>BIP</queuevalue>
   <queuevalue qname='guest.q' name='slots_used'>4</queuevalue>
   <queuevalue qname='guest.q' name='slots'>4</queuevalue>
   <queuevalue qname='guest.q' name='slots_resv'>0</queuevalue>
   <queuevalue qname='guest.q' name='state_string'></queuevalue>
 </queue>
 </host>
 <host name='node2.lab'>
   <hostvalue name='arch_string'>lx-amd64</hostvalue>
   <hostvalue name='num_proc'>2</hostvalue>
   <hostvalue name='m_socket'>1</hostvalue>
   <hostvalue name='m_core'>2</hostvalue>
   <hostvalue name='m_thread'>2</hostvalue>
   <hostvalue name='load_avg'>4.33</hostvalue>
   <hostvalue name='mem_total'>23.5G</hostvalue>
   <hostvalue name='mem_used'>1.3G</hostvalue>
   <hostvalue name='swap_total'>0.0</hostvalue>
   <hostvalue name='swap_used'>0.0</hostvalue>
 <queue name='owner.q'>
   <queuevalue qname='owner.q' name='qtype_string'>BIP</queuevalue>
   <queuevalue qname='owner.q' name='slots_used'>0</queuevalue>
   <queuevalue qname='owner.q' name='slots'>4</queuevalue>
   <queuevalue qname='owner.q' name='slots_resv'>0</queuevalue>
   <queuevalue qname='owner.q' name='state_string'></queuevalue>
 </queue>
 <queue name='guest.q'>
   <queuevalue qname='guest.q' name='qtype_string'>BIP</queuevalue>
   <queuevalue qname='guest.q' name='slots_used'>2</queuevalue>
   <queuevalue qname='guest.q' name='slots'>4</queuevalue>
   <queuevalue qname='guest.q' name='slots_resv'>0</queuevalue>
   <queuevalue qname='guest.q' name='state_string'>d</queuevalue>
 </queue>
 </host>
</qhost>
