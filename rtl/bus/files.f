bus/hbs_axi_regs.sv
bus/hbs_axi.sv
bus/hbs_axi_bursts.sv
bus/hbs_ip.sv
bus/hbs_apb.sv
bus/hbs_synchroniser.sv
bus/hbs_spi_regs.sv
bus/hbs_spi.sv
